package e2e

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errandbot/errand/internal/localpg"
	"github.com/errandbot/errand/testkit/pgtest"
)

// smallDisk mounts a filesystem of the test's own, and returns a function that fills it with one file.
func (w *world) smallDisk(size string) (dir string, fill func() (filler string)) {
	dir, err := os.MkdirTemp("", "errand-disk")
	w.check(err)
	w.Cleanup(func() { w.check(os.Remove(dir)) })
	if said, err := exec.Command("mount", "-t", "tmpfs", "-o", "mode=755,size="+size, "errand-test", dir).CombinedOutput(); err != nil {
		w.Skipf("a small disk takes the right to mount one: %s", said)
	}
	w.Cleanup(func() { w.check(exec.Command("umount", "--lazy", dir).Run()) })
	return dir, func() string {
		file, err := os.Create(filepath.Join(dir, "filler"))
		w.check(err)
		defer file.Close()
		for block := make([]byte, 1<<20); err == nil; {
			_, err = file.Write(block)
		}
		return file.Name()
	}
}

func (w *world) untilReadiness(bot replica, status int, line string) {
	w.Helper()
	w.until("/readyz says "+line, func() bool {
		response, err := http.Get(bot.url + "/readyz")
		w.check(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		w.check(err)
		return response.StatusCode == status && strings.Contains(string(body), line)
	})
}

func (w *world) wantAFullDiskNamed(fill func() string) {
	bot := w.serve()
	filler := fill()
	w.untilReadiness(bot, http.StatusServiceUnavailable, "database: its disk is full")
	doctor := w.try("", "doctor").stdout
	w.wantIn(doctor, "FAIL  database: its disk is full")
	w.wantNotIn(doctor, "Open-Meteo")

	w.check(os.Remove(filler))
	w.untilReadiness(bot, http.StatusOK, "database: ok")
	w.wantIn(w.run("ask", "Hello"), "Re: Hello")
}

func TestAFullDiskUnderTheBuiltInDatabase(t *testing.T) {
	w := newWorld(t)
	dir, fill := w.smallDisk("96m")
	w.unset("DATABASE_URL")
	w.env = append(w.env, "BOT_DATA_DIR="+dir)
	w.Cleanup(func() { w.check(localpg.WaitStopped(w.ctx, dir)) })
	w.wantAFullDiskNamed(fill)
}

func TestAFullDiskUnderYourOwnDatabase(t *testing.T) {
	w := newWorld(t)
	dir, fill := w.smallDisk("96m")
	server, err := localpg.Open(w.ctx, localpg.Options{Dir: dir, NoSync: true})
	w.check(err)
	w.Cleanup(func() {
		server.Close()
		w.check(localpg.WaitStopped(w.ctx, dir))
	})
	w.env = append(w.env, "DATABASE_URL="+server.URL())
	w.wantAFullDiskNamed(fill)
}

func TestAReadOnlyDatabaseIsNotReady(t *testing.T) {
	w := newWorld(t)
	bot := w.serve()
	w.sql(`ALTER DATABASE ` + w.sql(`SELECT current_database()`) + ` SET default_transaction_read_only = on`)
	w.sql(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'errand'`)
	w.untilReadiness(bot, http.StatusServiceUnavailable, "database: it is read-only")
}

// useLatin1 gives the world an empty database in that encoding.
func (w *world) useLatin1() {
	w.database = pgtest.EmptyURL(w.T)
	name := w.sql(`SELECT current_database()`)
	w.sql(`CREATE DATABASE ` + name + `_latin1 ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0`)
	w.database = strings.Replace(w.database, "/"+name+"?", "/"+name+"_latin1?", 1)
	w.env = append(w.env, "DATABASE_URL="+w.database)
}

func TestANewDatabaseMustBeUTF8(t *testing.T) {
	w := newWorld(t)
	w.useLatin1()
	w.wantIn(w.try("", "ask", "Hello").stderr, "its encoding is LATIN1", "createdb --encoding=UTF8")
	if tables := w.sql(`SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`); tables != "0" {
		t.Errorf("%s tables were made", tables)
	}
}

func TestALatin1DatabaseOfTheReleaseWorksAndMovesWhole(t *testing.T) {
	w, _ := onSlack(t)
	if _, err := exec.LookPath("pg_dump"); err != nil {
		t.Skip("pg_dump is not installed")
	}
	w.useRelease()
	w.useLatin1()
	const words = "Blåbær à Москва 東京 🙂"
	w.writeFile("handbook/fruit.md", words+" grows here.")
	w.run("docs", "add", "handbook")
	w.run("ask", "--thread", "t", words+"\n"+`call remember {"text": "`+words+`"}`)

	w.binary = binary
	w.sql(`DELETE FROM nodes`)
	w.wantIn(w.try("", "ask", words+"\n"+`call search_docs {"query": "`+words+`"}`).stderr, "encoding is LATIN1", "--encoding=SQL_ASCII")
	w.wantIn(w.try("", "doctor").stdout, "FAIL  database encoding")

	dump, moved := filepath.Join(w.dir, "errand.dump"), pgtest.EmptyURL(t)
	for _, command := range [][]string{
		{"pg_dump", "-Fc", "--encoding=SQL_ASCII", "-f", dump, w.database},
		{"pg_restore", "--no-owner", "--no-privileges", "--single-transaction", "-d", moved, dump},
	} {
		if said, err := exec.CommandContext(w.ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command[0], err, said)
		}
	}
	w.env = append(w.env, "DATABASE_URL="+moved)
	w.run("audit", "verify")
	w.wantIn(w.run("ask", "--thread", "t", "Again\n"+`call search_docs {"query": "grows"}`), words+" grows here")
	w.wantIn(w.lastPrompt(), "Re: "+words)
}

func TestTheReleaseRefusesADatabaseThatWasUpgraded(t *testing.T) {
	w, _ := onSlack(t)
	w.useRelease()
	release := w.binary
	w.run("audit", "list")
	w.binary = binary
	w.run("audit", "list")
	w.binary = release
	w.wantIn(w.try("", "audit", "list").stderr, "upgrade the program")
}
