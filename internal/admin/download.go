package admin

import (
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	csvType = "text/csv; charset=utf-8"
	// byteOrderMark makes Excel read a CSV as UTF-8.
	byteOrderMark = "\ufeff"
)

// download sends its headers late, so that an early failure can still be a page.
type download struct {
	w               http.ResponseWriter
	mediaType, name string
	begun           bool
}

func (d *download) begin() {
	if !d.begun {
		d.begun = true
		d.w.Header().Set("Content-Type", d.mediaType)
		d.w.Header().Set("Content-Disposition", `attachment; filename="`+d.name+`"`)
		if d.mediaType == csvType {
			_, _ = io.WriteString(d.w, byteOrderMark) // a failure shows in the next write
		}
	}
}

// Write lets an export take as long as it needs, for as long as the browser reads.
func (d *download) Write(chunk []byte) (int, error) {
	d.begin()
	err := http.NewResponseController(d.w).SetWriteDeadline(time.Now().Add(time.Minute))
	if err != nil && !errors.Is(err, http.ErrNotSupported) {
		return 0, err
	}
	return d.w.Write(chunk)
}
