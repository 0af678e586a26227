package document

import (
	"archive/zip"
	"bytes"
	"context"
	"io/fs"
)

// readOffice reads the formats that are zip archives.
func readOffice(ctx context.Context, data []byte) (Document, error) {
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Document{}, errDamaged
	}
	// archive/zip refuses to unpack more than a member declares.
	var unpacked uint64
	for _, member := range archive.File {
		if unpacked += min(member.UncompressedSize64, maxUnpackedBytes+1); unpacked > maxUnpackedBytes {
			return Document{}, problemf("The file unpacks to more than the limit of %d MB. Send only the part that matters.", maxUnpackedBytes>>20)
		}
	}
	if _, err := fs.Stat(archive, "word/document.xml"); err == nil {
		return readDocx(ctx, archive)
	}
	if _, err := fs.Stat(archive, "xl/workbook.xml"); err == nil {
		return readXlsx(ctx, data)
	}
	return Document{}, errUnsupported
}
