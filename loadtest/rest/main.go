// Command rest times the REST API at SLURMRESTD_URL, with the token in SLURM_JWT. It speaks a version that
// Slurm 22.05 has too, so the same run measures slurmrestd.
//
//	rest submit                  submit held jobs, each in a request of its own
//	rest list                    fetch the list of jobs, and give the median time
//	rest poll -- COMMAND...      run a command while clients fetch the list once a second
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	version  = flag.String("version", "v0.0.37", "the API's version")
	jobs     = flag.Int("jobs", 20_000, "jobs to submit")
	clients  = flag.Int("clients", 8, "clients that submit or poll at once")
	path     = flag.String("path", "jobs", "what to fetch")
	compress = flag.Bool("gzip", false, "accept compressed answers, and leave them packed")
)

const (
	listings = 5
	// warmUp lets the pollers spread over the second before the command starts.
	warmUp = 2 * time.Second
)

func main() {
	flag.Parse()
	measure := map[string]func() error{"submit": submit, "list": list, "poll": poll}[flag.Arg(0)]
	if measure == nil {
		log.Fatal("say submit, list, or poll -- COMMAND")
	}
	if err := measure(); err != nil {
		log.Fatal(err)
	}
}

var web = http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 1000}, Timeout: 5 * time.Minute}

func newRequest(ctx context.Context, method, path, body string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, os.Getenv("SLURMRESTD_URL")+"/slurm/"+*version+"/"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-SLURM-USER-NAME", me.Username)
	request.Header.Set("X-SLURM-USER-TOKEN", os.Getenv("SLURM_JWT"))
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	if *compress {
		request.Header.Set("Accept-Encoding", "gzip")
	}
	return request, nil
}

// fetch returns the size of the answer.
func fetch(ctx context.Context) (int64, error) {
	request, err := newRequest(ctx, http.MethodGet, *path, "")
	if err != nil {
		return 0, err
	}
	response, err := web.Do(request)
	if err != nil {
		return 0, err
	}
	size, err := drain(response)
	return size, errors.Join(err, response.Body.Close())
}

func drain(response *http.Response) (int64, error) {
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s %s: %s", response.Request.Method, response.Request.URL.Path, response.Status)
	}
	return io.Copy(io.Discard, response.Body)
}

func list() (err error) {
	times, size := make([]time.Duration, listings), int64(0)
	for i := range times {
		began := time.Now()
		if size, err = fetch(context.Background()); err != nil {
			return err
		}
		times[i] = time.Since(began)
	}
	slices.Sort(times)
	fmt.Printf("rest_list %d ms, for %d bytes\n", times[listings/2].Milliseconds(), size)
	return nil
}

func poll() error {
	words := slices.DeleteFunc(flag.Args()[1:], func(word string) bool { return word == "--" })
	if len(words) == 0 {
		return errors.New("poll needs a command")
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var (
		pollers          errgroup.Group
		answers, waiting atomic.Int64
	)
	for range *clients {
		pollers.Go(func() error {
			time.Sleep(rand.N(time.Second))
			for ticks := time.Tick(time.Second); ; <-ticks {
				began := time.Now()
				if _, err := fetch(ctx); errors.Is(err, context.Canceled) {
					return nil
				} else if err != nil {
					return err
				}
				answers.Add(1)
				waiting.Add(time.Since(began).Milliseconds())
			}
		})
	}
	time.Sleep(warmUp)
	answers.Store(0)
	waiting.Store(0)
	command, began := exec.Command(words[0], words[1:]...), time.Now()
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	// The commands would use the token too, and that is slower than the local socket.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SLURM_JWT=") })
	err := command.Run()
	fmt.Printf("rest_polls %.0f answers/s, after %d ms on average\n", float64(answers.Load())/time.Since(began).Seconds(), waiting.Load()/max(answers.Load(), 1))
	stop()
	return errors.Join(err, pollers.Wait())
}
