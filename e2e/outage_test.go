package e2e

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/testkit/fakemodel"
)

func TestAFileOutlivesALostConnectionToTheDatabase(t *testing.T) {
	w, _ := onSlack(t)
	thinking := w.newBarrier()
	w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
		thinking.arrive()
		response := obliging(request)
		response.Hold = thinking.held
		return response
	})
	w.serve()
	thread := w.mention(w.ana, w.channel, "Draw\n"+fmt.Sprintf(drawChart, 1)).Thread()
	receive(w, thinking.reached)

	// The lock stops the query for the names that are taken, which follows the call, so that its connection can be cut.
	locker, err := pgx.Connect(w.ctx, w.database)
	w.check(err)
	defer locker.Close(w.ctx)
	_, err = locker.Exec(w.ctx, `BEGIN; LOCK TABLE results`)
	w.check(err)
	thinking.release()
	w.untilSQL(`pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%SELECT seq, name, tool, address%'`)
	w.check(locker.Close(w.ctx))

	if _, names := w.postedFiles(thread); names != "chart.png" {
		t.Errorf("the thread has the files %q, and says %+v", names, w.Board().Replies(thread))
	}
}
