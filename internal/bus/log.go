package bus

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"syscall"
)

// serverLog passes the NATS server's messages to slog. Its notices are chatter to an administrator.
type serverLog struct {
	logger *slog.Logger
	// fatal keeps the first error that the server cannot get past, which it reports in no other way.
	fatal chan error
	// full receives when a write has failed for lack of space, which also shows nowhere else.
	full chan struct{}
}

func (l *serverLog) Tracef(format string, args ...any)  { l.Debugf(format, args...) }
func (l *serverLog) Noticef(format string, args ...any) { l.Debugf(format, args...) }
func (l *serverLog) Debugf(format string, args ...any)  { l.log(slog.LevelDebug, format, args) }
func (l *serverLog) Errorf(format string, args ...any)  { l.log(slog.LevelError, format, args) }
func (l *serverLog) Warnf(format string, args ...any)   { l.log(slog.LevelWarn, format, args) }

func (l *serverLog) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}

func (l *serverLog) log(level slog.Level, format string, args []any) {
	message := fmt.Sprintf(format, args...)
	l.logger.Log(context.Background(), level, message)
	if level >= slog.LevelWarn && (strings.HasSuffix(message, syscall.ENOSPC.Error()) || strings.HasSuffix(message, syscall.EDQUOT.Error())) {
		select {
		case l.full <- struct{}{}:
		default:
		}
	}
}
