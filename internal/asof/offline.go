package asof

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/query"
	"github.com/sluice-hpc/sluice/internal/replay"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// offline answers from an export as the gateway would from the log. Whoever can read the file can
// see all of it, as an administrator does.
type offline struct {
	file    *os.File
	past    *replay.Replayer
	present replay.Present
	at      api.Moment
}

func (o *Options) open(ctx context.Context, env *cli.Env, clusters string) (*client.Client, error) {
	file, err := os.Open(o.Log)
	if err != nil {
		return nil, err
	}
	export, err := replay.OpenExport(file)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", o.Log, err), file.Close())
	}
	source := &offline{file: file, past: replay.New(export, 1), present: export.Present}
	source.at = o.within(export.Present.Now, env)
	conn := client.Offline(userName(), source)
	if clusters == "" {
		return conn, nil
	}
	reply, err := conn.Cluster(ctx, api.ClusterRequest{})
	if err == nil {
		err = cli.CheckClusters(clusters, reply.Config.ClusterName)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// within is the moment to show of an export that was taken at the given time.
func (o *Options) within(taken time.Time, env *cli.Env) api.Moment {
	if o.At != nil && time.UnixMilli(o.At.Millis).Unix() <= taken.Unix() {
		return *o.At
	}
	if o.At != nil {
		env.Warnf("%s ends at %s, so that is the moment shown", o.Log, taken.Format(timespec.Standard))
	}
	return api.Moment{Millis: taken.UnixMilli()}
}

func userName() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return strconv.Itoa(os.Getuid())
}

func (s *offline) Close() { _ = s.file.Close() } // It was only read.

func (s *offline) Answer(ctx context.Context, _ api.Op, request client.Message) (client.Message, error) {
	switch request := request.(type) {
	case *api.AuditRequest:
		return s.past.Audit(ctx, replay.Asker{Admin: true}, request, s.present)
	case *api.FramesRequest:
		return s.past.Frames(ctx, "", request.After, s.present)
	}
	view, err := s.view(ctx)
	if err != nil {
		return nil, err
	}
	switch request := request.(type) {
	case *api.JobsRequest:
		return view.Jobs(request)
	case *api.ClusterRequest:
		return view.Cluster(request), nil
	case *api.AccountsRequest:
		return view.Accounts(), nil
	case *api.SharesRequest:
		return view.Shares(request), nil
	case *api.WhyRequest:
		finish, err := view.Why(request.JobID)
		if err != nil {
			return nil, err
		}
		return finish(), nil
	}
	return nil, client.ErrPast
}

func (s *offline) view(ctx context.Context) (query.View, error) {
	state, now, err := s.past.State(ctx, "", s.at, s.present)
	return query.View{State: state, Now: now, Viewer: query.Viewer{Rights: policy.Rights{Level: api.Administrator}}}, err
}
