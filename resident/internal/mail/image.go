package mail

import (
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// Image is a picture that has been checked. A model's provider rejects a
// whole request over one bad image, so none may get into a conversation.
type Image struct {
	mime, name string
	data       []byte
}

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

func imageTooLarge() error {
	return frame.Invalidf("image", "the image is over the limit of %d bytes (2 MiB)", frame.MaxImage).WithFix("scale it down, or send its path as text")
}

func newImage(name string, data []byte) (*Image, error) {
	if len(data) > frame.MaxImage {
		return nil, imageTooLarge()
	}
	mime := http.DetectContentType(data)
	if !slices.Contains(imageTypes, mime) {
		return nil, frame.Invalidf("image", "the image is not PNG, JPEG, GIF or WebP data; it looks like %s", mime).WithFix("convert it, or send its path as text")
	}
	return &Image{mime, safetext.Excerpt(name, 255), data}, nil
}

// DecodeImage checks an image from the wire. None gives none.
func DecodeImage(image *frame.Image) (*Image, error) {
	if image == nil {
		return nil, nil
	}
	if !slices.Contains(imageTypes, image.MIME) {
		return nil, frame.Invalidf("image", "the image type %q is not one of %s", safetext.Cut(image.MIME, 40), strings.Join(imageTypes, ", "))
	}
	data, err := base64.StdEncoding.DecodeString(image.DataBase64)
	if err != nil {
		return nil, frame.Invalidf("image", "the image is not padded standard base64: %v", err)
	}
	return newImage(image.Name, data)
}

// ReadImage checks an image file. No path gives none.
func ReadImage(path string) (*Image, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a pipe must not hang
	if err != nil {
		return nil, frame.Invalidf("image", "cannot read the image: %v", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, frame.Invalidf("image", "the image %s is not a regular file", path)
	}
	data, err := io.ReadAll(io.LimitReader(file, frame.MaxImage+1))
	if err != nil {
		return nil, frame.Invalidf("image", "cannot read the image: %v", err)
	}
	return newImage(filepath.Base(path), data)
}

func (i *Image) wire() *frame.Image {
	if i == nil {
		return nil
	}
	return &frame.Image{DataBase64: base64.StdEncoding.EncodeToString(i.data), MIME: i.mime, Name: i.name}
}
