package pmi

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	hub "github.com/sluice-hpc/sluice/internal/pmi"
)

// world is a server for each node, joined by a real hub.
type world struct {
	tasks  []*task
	aborts chan string
}

type task struct {
	net.Conn
	t    *testing.T
	rank int
	in   *bufio.Reader
}

func newWorld(t *testing.T, perNode int) *world {
	const nodes = 2
	type letter struct {
		node int
		data []byte
	}
	w, letters := &world{aborts: make(chan string, 1)}, make(chan letter, 1024)
	servers := make([]*Server, nodes)
	for node := range servers {
		step := Step{Name: "41.0", Size: nodes * perNode, Local: perNode, Mapping: "(vector,(0,2,2))"}
		servers[node] = NewServer(step, func(data []byte) { letters <- letter{node, data} })
		t.Cleanup(servers[node].Close)
		for range perNode {
			ours, theirs := net.Pipe()
			_ = theirs.SetDeadline(time.Now().Add(time.Minute))
			t.Cleanup(func() { _ = theirs.Close() })
			go servers[node].Serve(len(w.tasks), ours)
			w.tasks = append(w.tasks, &task{theirs, t, len(w.tasks), bufio.NewReader(theirs)})
		}
	}
	h := hub.NewHub(nodes, func(node int, data []byte) { servers[node].Receive(data) })
	go func() {
		for {
			select {
			case <-t.Context().Done():
				return
			case l := <-letters:
				if abort, err := h.Receive(l.node, l.data); err != nil {
					w.aborts <- err.Error()
				} else if abort != nil {
					w.aborts <- abort.String()
				}
			}
		}
	}()
	return w
}

func (w *world) each(do func(*task)) {
	var running sync.WaitGroup
	for _, task := range w.tasks {
		running.Go(func() { do(task) })
	}
	running.Wait()
}

// line sends a request of PMI-1, and checks how the answer starts.
func (k *task) line(request, want string) {
	_, _ = io.WriteString(k, request+"\n")
	if got, err := k.in.ReadString('\n'); err != nil || !strings.HasPrefix(got, want) {
		k.t.Errorf("rank %d: %.60s: got %.100q, %v; want %.100q", k.rank, request, got, err, want)
	}
}

func framed(body string) string { return fmt.Sprintf("%-6d%s", len(body), body) }

// message sends a request of PMI-2, and checks all of the answer after its name.
func (k *task) message(name, fields, want string) {
	_, _ = io.WriteString(k, framed("cmd="+name+";"+fields))
	want = framed("cmd=" + name + "-response;" + want)
	got := make([]byte, len(want)+1)
	if n, err := k.in.Read(got); err != nil || string(got[:n]) != want {
		k.t.Errorf("rank %d: %s: got %q, %v; want %q", k.rank, name, got[:n], err, want)
	}
}

func TestVersion1(t *testing.T) {
	w := newWorld(t, 2)
	w.each(func(k *task) {
		k.line("cmd=init pmi_version=1 pmi_subversion=1", "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1\n")
		k.line("cmd=get_maxes", "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024\n")
		k.line("cmd=get_my_kvsname", "cmd=my_kvsname rc=0 kvsname=41.0\n")
		k.line("cmd=get_universe_size", "cmd=universe_size rc=0 size=4\n")
		k.line("cmd=get kvsname=41.0 key=PMI_process_mapping", "cmd=get_result rc=0 value=(vector,(0,2,2))\n")
		for round := range 3 {
			k.line(fmt.Sprintf("cmd=put kvsname=41.0 key=k%d value=a b=%d", k.rank, round), "cmd=put_result rc=0\n")
			k.line("cmd=barrier_in", "cmd=barrier_out rc=0\n")
			k.line(fmt.Sprintf("cmd=get kvsname=41.0 key=k%d", 3-k.rank), fmt.Sprintf("cmd=get_result rc=0 value=a b=%d\n", round))
		}
		k.line("cmd=get key=other", "cmd=get_result rc=-1")
		k.line("cmd=put key=k value="+strings.Repeat("v", 1025), "cmd=put_result rc=-1 info=a_value_has_at_most_1024_bytes")
		k.line("cmd=put key="+strings.Repeat("k", 65)+" value=v", "cmd=put_result rc=-1 info=a_key_has_1_to_64_bytes")
		k.line("mcmd=spawn\ntotspawns=2\nspawnssofar=1\nendcmd\nmcmd=spawn\ntotspawns=2\nspawnssofar=2\nendcmd", "cmd=spawn_result rc=-1")
	})
	first, last := w.tasks[0], w.tasks[3]
	first.line("cmd=publish_name service=s port=p", "cmd=publish_result rc=0 info=ok\n")
	last.line("cmd=publish_name service=s port=q", "cmd=publish_result rc=-1")
	last.line("cmd=lookup_name service=s", "cmd=lookup_result rc=0 info=ok port=p\n")
	first.line("cmd=unpublish_name service=s", "cmd=unpublish_result rc=0")
	last.line("cmd=lookup_name service=s", "cmd=lookup_result rc=-1")
}

func TestVersion2(t *testing.T) {
	newWorld(t, 2).each(func(k *task) {
		k.line("cmd=init pmi_version=2 pmi_subversion=0", "cmd=response_to_init rc=0 pmi_version=2 pmi_subversion=0\n")
		k.message("fullinit", "pmijobid=41.0;threaded=FALSE;",
			fmt.Sprintf("rc=0;pmi-version=2;pmi-subversion=0;rank=%d;size=4;appnum=-1;debugged=FALSE;pmiverbose=FALSE;", k.rank))
		k.message("job-getid", "thrid=7;", "thrid=7;rc=0;jobid=41.0;")
		k.message("kvs-put", fmt.Sprintf("key=k%d;value=a;;b=%[1]d;;;", k.rank), "rc=0;")
		k.message("kvs-fence", "", "rc=0;")
		k.message("kvs-get", fmt.Sprintf("jobid=;srcid=-1;key=k%d;", 3-k.rank), fmt.Sprintf("rc=0;found=TRUE;value=a;;b=%d;;;", 3-k.rank))
		k.message("info-getjobattr", "key=universeSize;", "rc=0;found=TRUE;value=4;")
		k.message("info-getnodeattr", "key=other;wait=FALSE;", "rc=0;found=FALSE;")
		if k.rank%2 == 1 {
			k.message("info-putnodeattr", fmt.Sprintf("key=node;value=%d;", k.rank/2), "rc=0;")
		}
		k.message("info-getnodeattr", "key=node;wait=TRUE;", fmt.Sprintf("rc=0;found=TRUE;value=%d;", k.rank/2))
		k.message("ring", fmt.Sprintf("ring-count=1;ring-left=l%d;ring-right=r%[1]d;", k.rank),
			fmt.Sprintf("rc=0;ring-count=%d;ring-left=r%d;ring-right=l%d;", k.rank, (k.rank+3)%4, (k.rank+1)%4))
		k.message("spawn", "", `rc=1;errmsg="spawn" is not supported;`)
		k.message("finalize", "", "rc=0;")
		k.line("cmd=init pmi_version=1 pmi_subversion=1", "cmd=response_to_init rc=0")
	})
}

func TestABarrierCarriesMoreThanOneMessage(t *testing.T) {
	value := strings.Repeat("v", hub.MaxValueBytes)
	newWorld(t, 1).each(func(k *task) {
		for i := range 1200 {
			k.line(fmt.Sprintf("cmd=put key=%d-%d value=%s", k.rank, i, value), "cmd=put_result rc=0")
		}
		k.line("cmd=barrier_in", "cmd=barrier_out rc=0")
		for i := range 1200 {
			k.line(fmt.Sprintf("cmd=get key=%d-%d", 1-k.rank, i), "cmd=get_result rc=0 value="+value)
		}
	})
}

func TestWhatEndsTheStep(t *testing.T) {
	const version2, barrier, closes = "cmd=init pmi_version=2\n", "cmd=barrier_in\n", "closes"
	for want, sent := range map[string][4]string{
		"task 1: it aborted the MPI program with code 7: oh no":                      {1: "cmd=abort exitcode=7 message=oh no\n"},
		"task 2: it aborted the MPI program: oh no":                                  {2: version2 + framed("cmd=abort;isworld=TRUE;msg=oh no;")},
		"task 0: it broke the PMI protocol: a line has more than 4096 bytes":         {strings.Repeat("x", 5000)},
		`task 0: it broke the PMI protocol: there is no command "dance"`:             {"cmd=dance\n"},
		`task 0: it broke the PMI protocol: "999999" is not a length from 1 to 4096`: {version2 + "999999"},
		"task 1: " + hub.ReasonGone:                                                  {barrier, closes},
		"task 3: " + hub.ReasonGone:                                                  {barrier, barrier, "", closes},
	} {
		w := newWorld(t, 2)
		for rank, k := range w.tasks {
			go func() { _, _ = io.Copy(io.Discard, k) }()
			if sent[rank] == closes {
				_ = k.Close()
			} else {
				go func() { _, _ = io.WriteString(k, sent[rank]) }()
			}
		}
		select {
		case got := <-w.aborts:
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		case <-time.After(time.Minute):
			t.Errorf("got no abort, want %q", want)
		}
	}
}

func TestStoresAreBounded(t *testing.T) {
	s := NewServer(Step{Size: 1, Local: 1}, nil)
	pair := hub.Pair{Key: "k", Value: strings.Repeat("v", hub.MaxValueBytes)}
	count := 0
	for count < 1e6 && s.put(pair) == nil {
		count++
	}
	if want := hub.MaxStoreBytes / pair.Size(); count != want {
		t.Errorf("it took %d pairs, want %d", count, want)
	}
	for count = 0; count < 1e6 && s.putNodeAttribute(hub.Pair{Key: fmt.Sprint(count)}) == nil; {
		count++
	}
	if count != hub.MaxNames {
		t.Errorf("it took %d attributes, want %d", count, hub.MaxNames)
	}
}

// FuzzWire checks that the parsers take any bytes, and read again what is written of what they took.
func FuzzWire(f *testing.F) {
	f.Add([]byte("cmd=put kvsname=41.0 key=k value=a b\n"))
	f.Add([]byte(framed("cmd=kvs-put;key=k;value=a;;b;;;")))
	f.Add(hub.Message{Kind: hub.KindBarrier, Pairs: []hub.Pair{{Key: "k", Value: "v"}}}.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if fields, err := readLine(bufio.NewReaderSize(bytes.NewReader(data), maxRequestBytes)); err == nil {
			again, err := readLine(bufio.NewReaderSize(bytes.NewReader(reply{"value", fields["value"]}.line()), 2*maxRequestBytes))
			if err != nil || again["value"] != fields["value"] {
				t.Errorf("the value %q came back as %q, %v", fields["value"], again["value"], err)
			}
		}
		if fields, err := readMessage(bytes.NewReader(data)); err == nil {
			var list reply
			for key, value := range fields {
				list = append(list, key, value)
			}
			if again, err := readMessage(bytes.NewReader(list.message())); err != nil || !maps.Equal(again, fields) {
				t.Errorf("%q came back as %q, %v", fields, again, err)
			}
		}
		for _, start := range []string{"", "cmd=init pmi_version=2\n"} {
			s := NewServer(Step{Size: 1, Local: 1}, func([]byte) {})
			s.Receive(data)
			s.Close() // Nothing waits after this.
			s.Serve(0, struct {
				io.Reader
				io.Writer
			}{strings.NewReader(start + string(data)), io.Discard})
		}
	})
}
