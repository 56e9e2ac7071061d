package bus

import (
	"context"
	"fmt"
	"log/slog"
)

// serverLog passes the NATS server's messages to slog. Its notices are chatter to an administrator.
type serverLog struct {
	logger *slog.Logger
	// fatal keeps the first error that the server cannot get past, which it reports in no other way.
	fatal chan error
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
	l.logger.Log(context.Background(), level, fmt.Sprintf(format, args...), "part", "bus")
}
