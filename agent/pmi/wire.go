package pmi

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	// maxRequestBytes bounds a line of PMI-1 and a message of PMI-2. It fits the longest key and
	// value with every byte escaped.
	maxRequestBytes = 4096
	// lengthDigits is the width of the number before each message of PMI-2.
	lengthDigits = 6
)

// errProtocol marks input after which nothing more of a task's stream can be understood.
var errProtocol = errors.New("it broke the PMI protocol")

func protocolErrorf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errProtocol, fmt.Sprintf(format, args...))
}

// request is the fields of a command, whose name is under "cmd".
type request map[string]string

// reply is keys and values in turn.
type reply []string

// readLine reads a request of PMI-1, such as "cmd=put key=k value=v". The reader's buffer bounds it.
func readLine(in *bufio.Reader) (request, error) {
	line, err := in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, protocolErrorf("a line has more than %d bytes", maxRequestBytes)
	} else if err != nil {
		return nil, err
	}
	fields := request{}
	for rest := strings.TrimRight(string(line), "\r\n"); rest != ""; {
		word, after, _ := strings.Cut(rest, " ")
		key, value, _ := strings.Cut(word, "=")
		// There is no quoting, so a field that may hold spaces comes last.
		if strings.HasPrefix(rest, "value=") || strings.HasPrefix(rest, "message=") {
			value, after = rest[len(key)+1:], ""
		}
		if rest = after; key != "" {
			fields[key] = value
		}
	}
	return fields, nil
}

func (r reply) line() []byte {
	words := make([]string, 0, len(r)/2)
	for i := 0; i < len(r); i += 2 {
		words = append(words, r[i]+"="+strings.ReplaceAll(r[i+1], "\n", " "))
	}
	return []byte(strings.Join(words, " ") + "\n")
}

// readMessage reads a request of PMI-2: its length, and then fields such as "cmd=kvs-put;key=k;".
// A semicolon in a value is doubled.
func readMessage(in io.Reader) (request, error) {
	var digits [lengthDigits]byte
	if _, err := io.ReadFull(in, digits[:]); err != nil {
		return nil, err
	}
	length, err := strconv.Atoi(strings.TrimSpace(string(digits[:])))
	if err != nil || length < 1 || length > maxRequestBytes {
		return nil, protocolErrorf("%q is not a length from 1 to %d", digits[:], maxRequestBytes)
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(in, body); err != nil {
		return nil, err
	}
	fields := request{}
	for rest := string(body); rest != ""; {
		key, after, found := strings.Cut(rest, "=")
		end := valueEnd(after)
		if !found || end < 0 || key == "" || strings.Contains(key, ";") {
			return nil, protocolErrorf("%.40q is not KEY=VALUE;", rest)
		}
		fields[key], rest = strings.ReplaceAll(after[:end], ";;", ";"), after[end+1:]
	}
	return fields, nil
}

// valueEnd is the place of the first semicolon that is not doubled, or -1.
func valueEnd(text string) int {
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], ";;") {
			i++
		} else if text[i] == ';' {
			return i
		}
	}
	return -1
}

func (r reply) message() []byte {
	var body strings.Builder
	for i := 0; i < len(r); i += 2 {
		body.WriteString(r[i] + "=" + strings.ReplaceAll(r[i+1], ";", ";;") + ";")
	}
	return fmt.Appendf(nil, "%-*d%s", lengthDigits, body.Len(), body.String())
}
