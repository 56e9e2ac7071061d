package workbench_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/sluice-hpc/sluice/internal/clustertest"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this folder, with a larger cluster")

// tab is a browser with one page open. Its methods fail the test, as does any error in the page.
type tab struct {
	t         *testing.T
	ctx       context.Context
	downloads string
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{os.Getenv("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("the workbench's tests need Chromium, on PATH or named by CHROMIUM")
	return ""
}

func newTab(t *testing.T, address string) *tab {
	t.Helper()
	home := clustertest.SharedDir(t)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.WindowSize(1400, 900),
		chromedp.Env("HOME="+home), chromedp.WSURLReadTimeout(2*time.Minute), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, _ = chromedp.NewContext(ctx)
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // Stopping it by force comes next.
		stopBrowser()
	})
	b := &tab{t, ctx, home}
	b.do(chromedp.Navigate("about:blank"))
	b.check(chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("the page threw %v", e.ExceptionDetails)
		case *log.EventEntryAdded:
			if e.Entry.Source == log.EntrySourceSecurity {
				t.Errorf("the page broke its policy: %s", e.Entry.Text)
			}
		}
	}))
	_, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: home})
	b.check(err)
	b.do(chromedp.Navigate(address))
	return b
}

func (b *tab) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

// eval returns the text of a JavaScript expression, in which each %s stands for an argument.
func (b *tab) eval(expression string, args ...any) string {
	b.t.Helper()
	for i, arg := range args {
		args[i], _ = json.Marshal(arg) // They are strings.
	}
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(expression, args...)+")"))
	b.check(err)
	return text
}

func (b *tab) await(expression string, args ...any) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); b.eval(expression, slices.Clone(args)...) != "true"; time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s %q\nThe page says:\n%.3000s", expression, args, strings.Join(strings.Fields(b.eval("document.body.innerText")), " "))
		}
	}
}

func (b *tab) open(address string) {
	b.t.Helper()
	b.eval("location.hash = %s", address)
}

// see waits until the page matches each regular expression. Any run of white space counts as one space.
func (b *tab) see(patterns ...string) {
	b.t.Helper()
	for _, pattern := range patterns {
		b.await(`new RegExp(%s).test(document.body.innerText.replace(/\s+/g, " "))`, pattern)
	}
}

// inFront finds elements in the open dialog, or else in the page.
const inFront = `[...(document.querySelector("dialog[open]") ?? document).querySelectorAll(%s)]`

// press chooses a button or a link by its name, with the keyboard.
func (b *tab) press(name string) {
	b.t.Helper()
	b.await(inFront+`.filter((e) => !e.disabled && (e.ariaLabel ?? e.innerText) === %s).some((e) => (e.focus(), document.activeElement === e))`, "button, a", name)
	b.do(chromedp.KeyEvent("\r"))
}

// fill takes fields' names and values in turn.
func (b *tab) fill(pairs ...string) {
	b.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		b.await(inFront+`.some((e) => (e.value = %s, true))`, "[name="+pairs[i]+"]", pairs[i+1])
	}
}

func (b *tab) picture(name string) {
	b.t.Helper()
	if b.await(`!document.querySelector("[aria-busy]")`); *screenshots == "" {
		return
	}
	image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	b.check(errors.Join(err, os.WriteFile(filepath.Join(*screenshots, name+".png"), image, 0o644)))
}
