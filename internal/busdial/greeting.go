package busdial

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"
)

// greetingTimeout is what a frozen or unreachable server costs one who is connecting.
const greetingTimeout = time.Second

// greetedDialer returns a connection once the server has begun to speak. The kernel accepts
// connections for a frozen server too, and the client would wait out its whole timeout there, which
// is long because it must cover the check of the token.
type greetedDialer struct{}

func (greetedDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.DialTimeout(network, address, greetingTimeout)
	if err != nil {
		return nil, err
	}
	if err := awaitGreeting(conn.(*net.TCPConn)); err != nil {
		return nil, errors.Join(fmt.Errorf("no greeting from %s: %w", address, err), conn.Close())
	}
	return conn, nil
}

func awaitGreeting(conn *net.TCPConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	if err := conn.SetReadDeadline(time.Now().Add(greetingTimeout)); err != nil {
		return err
	}
	err = raw.Read(func(fd uintptr) (done bool) {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		return !errors.Is(err, syscall.EAGAIN)
	})
	if err != nil {
		return err
	}
	return conn.SetReadDeadline(time.Time{})
}
