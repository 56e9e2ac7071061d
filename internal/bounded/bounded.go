// Package bounded reads what a user names, which may be a pipe or a device that never ends.
package bounded

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// ErrTooLarge means that there was more than the limit.
var ErrTooLarge = errors.New("larger than the limit")

// Read returns all of r, and stops reading one byte past maxBytes.
func Read(r io.Reader, maxBytes int) (string, error) {
	var content strings.Builder
	if _, err := io.Copy(&content, io.LimitReader(r, int64(maxBytes)+1)); err != nil {
		return "", err
	}
	if content.Len() > maxBytes {
		return "", fmt.Errorf("%w of %d bytes", ErrTooLarge, maxBytes)
	}
	return content.String(), nil
}

// ReadFile is Read for the file at path, which its errors name.
func ReadFile(path string, maxBytes int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	content, err := Read(file, maxBytes)
	if errors.Is(err, ErrTooLarge) {
		err = fmt.Errorf("%s is %w", path, err)
	}
	return content, err
}
