package embed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/httpx"
)

const (
	defaultHub = "https://huggingface.co"
	// maxSilence is long because a mirror may fetch the whole file before it answers.
	maxSilence = 2 * time.Minute
	lockPause  = 100 * time.Millisecond
)

type modelFile struct {
	name   string
	size   int64
	sha256 string
}

func (f modelFile) checkSize(folder string) error {
	info, err := os.Stat(filepath.Join(folder, f.name))
	if err == nil && info.Size() != f.size {
		err = fmt.Errorf("%s has %d bytes instead of %d", filepath.Join(folder, f.name), info.Size(), f.size)
	}
	return err
}

func (f modelFile) checkSum(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != f.sha256 {
		return fmt.Errorf("%s has the wrong checksum", f.name)
	}
	return nil
}

// download fetches the files that a folder lacks. Each appears whole or not at all.
func download(ctx context.Context, hub string, model release, folder string, progress func(done, total int64)) error {
	lock, err := lockFolder(ctx, folder)
	if err != nil {
		return fmt.Errorf("cannot store the embedding model: %w", err)
	}
	defer lock.Close()
	client := httpx.Client()
	defer client.CloseIdleConnections()
	base := strings.TrimRight(cmp.Or(hub, defaultHub), "/") + "/" + model.repository + "/resolve/" + model.revision + "/"
	var before int64
	report := func(done int64) {
		if progress != nil {
			progress(before+done, model.vocabulary.size+model.weights.size)
		}
	}
	for _, file := range model.files() {
		if file.checkSize(folder) != nil {
			if err := file.fetch(ctx, client, base+file.name, folder, report); err != nil {
				return fmt.Errorf("cannot download the embedding model %s: %w; check that this machine reaches %s, or set BOT_EMBEDDING_DIR to a folder with a copy",
					model.repository, err, describeHub(hub))
			}
		}
		before += file.size
	}
	return nil
}

// describeHub does not quote a mirror's address, which may hold a password.
func describeHub(hub string) string {
	if hub == "" {
		return defaultHub
	}
	return "the server in HF_ENDPOINT"
}

// lockFolder waits for any other download into a folder. Closing the file unlocks it.
func lockFolder(ctx context.Context, folder string) (*os.File, error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(folder, ".lock"), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return lock, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = clock.Sleep(ctx, lockPause)
		}
		if err != nil {
			return nil, errors.Join(err, lock.Close())
		}
	}
}

// fetch goes on from where an earlier attempt broke off.
func (f modelFile) fetch(ctx context.Context, client *http.Client, url, folder string, report func(done int64)) error {
	path := filepath.Join(folder, f.name)
	part, err := os.OpenFile(path+".part", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer part.Close()
	have, err := part.Seek(0, io.SeekEnd)
	if err == nil && have < f.size {
		err = f.fetchRest(ctx, client, url, part, have, report)
	}
	if err = cmp.Or(err, part.Sync()); err != nil {
		return err
	}
	if err := f.checkSum(part.Name()); err != nil {
		return errors.Join(err, os.Remove(part.Name()))
	}
	return os.Rename(part.Name(), path)
}

func (f modelFile) fetchRest(ctx context.Context, client *http.Client, url string, part *os.File, have int64, report func(done int64)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(maxSilence, func() { cancel(fmt.Errorf("nothing arrived for %s", maxSilence)) })
	defer silence.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return httpx.WithoutURL(err)
	}
	request.Header.Set("User-Agent", httpx.UserAgent)
	if have > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", have))
	}
	response, err := client.Do(request)
	if err != nil {
		return httpx.WithoutURL(err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusPartialContent:
	case http.StatusOK:
		have, err = 0, part.Truncate(0)
	default:
		return fmt.Errorf("the server answered %s", response.Status)
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(writerFunc(func(data []byte) (int, error) {
		silence.Reset(maxSilence)
		have += int64(len(data))
		report(have)
		return part.Write(data)
	}), io.LimitReader(response.Body, f.size-have))
	return err
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }
