package admin_test

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errandbot/errand/internal/admin"
	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/follow"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/testkit/audittest"
	"github.com/errandbot/errand/tools/docs"
)

// upload sends files, each a name and its content.
func (s site) upload(collection string, files ...string) answer {
	s.t.Helper()
	return s.uploadWith("collection", collection, files...)
}

func (s site) uploadWith(field, value string, files ...string) answer {
	s.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField(field, value) // a buffer takes everything
	for i := 0; i < len(files); i += 2 {
		part, _ := form.CreateFormFile("files", files[i])
		_, _ = io.WriteString(part, files[i+1])
	}
	_ = form.Close()
	return s.send(http.MethodPost, "/admin/documents", http.Header{"Content-Type": {form.FormDataContentType()}}, &body)
}

// following returns a library with the source wiki, a folder with one page.
func following(t *testing.T, db audittest.DB) *docs.Library {
	t.Helper()
	folder := t.TempDir()
	source := docs.Source{Spec: follow.Spec{Name: "wiki", Folder: folder}, Audience: policy.Audience{Channels: []string{"slack:C1"}}}
	library := docs.New(db.Store, docs.Options{Sources: []docs.Source{source}})
	if err := os.WriteFile(filepath.Join(folder, "pay.md"), []byte("Salaries are paid monthly."), 0o600); err != nil || library.ApplySources(t.Context()) != nil {
		t.Fatal(err)
	}
	return library
}

func TestEachUploadedFileIsAddedOrExplained(t *testing.T) {
	db := audittest.New(t)
	serve(t, db, admin.Options{Token: token}).upload("default", "a.md", "Hello").goesTo("/admin/sign-in")
	s := signedIn(t, db)
	s.upload("default", "../long.md", strings.Repeat("é word ", 5000)+"END").goesTo("/admin/documents")
	s.upload("default", "broken.docx", "PK\x03\x04 no more", "empty.txt", "", "huge.txt", strings.Repeat("a", document.MaxBytes+9), "good.txt", "Fine").
		is(http.StatusOK).has("broken.docx</bdi></strong>: ", "it is empty", "over the limit of 20 MB", "good.txt</bdi></strong></div>")
	s.upload("gone", "a.md", "Hello").is(http.StatusConflict)
	s.upload("default").is(http.StatusBadRequest)
	wantEvents(t, db, 2, `action = 'document uploaded' AND detail LIKE '%none → version%'`)
	s.get("/admin/documents?name=LONG").has(">long.md<").lacks("good.txt")
	s.get("/admin/documents/1").has("?part=1").lacks("END")
	s.get("/admin/documents/1?part=1").has("END", "?part=0")

	s.upload("default", "long.md", "Another admin's").is(http.StatusOK).has("not added", "has another document of that name")
	s.get("/admin/documents/1").is(http.StatusOK)
	s.uploadWith("replace", "yes", "long.md", "Short now")
	wantEvents(t, db, 1, `detail LIKE '%: version % → version %'`)
	s.post("/admin/documents/1").is(http.StatusConflict)
	db.Exec(`ALTER TABLE events ADD CHECK (false) NOT VALID`)
	s.upload("default", "unrecorded.md", "Hello").is(http.StatusInternalServerError)
	s.post("/admin/documents/3").is(http.StatusInternalServerError)
	s.get("/admin/documents").has("long.md").lacks("unrecorded")
}

func TestAnAudienceIsChangedOnlyAsItWasSeen(t *testing.T) {
	db := audittest.New(t)
	s := signedIn(t, db)
	const path = "/admin/documents/collection"
	s.post(path, "name", "h r", "channels", "C1").is(http.StatusBadRequest).has("letters, digits", `value="C1"`)
	s.post(path, "name", "hr").is(http.StatusBadRequest).has("say who may")
	s.post(path, "name", "hr", "channels", "C1").goesTo("/admin/documents")
	s.upload("hr", "pay.md", "Salaries")
	s.get("/admin/documents/search?q=salaries&channel=api").has("No collection is open")
	s.post(path, "name", "hr", "platforms", "slack").is(http.StatusConflict).has("by now open to channel C1")
	s.post(path, "name", "hr", "was", "channel C1", "platforms", "api").goesTo("/admin/documents")
	s.post(path, "name", "hr", "was", "channel C1", "channels", "C2").is(http.StatusConflict).has("by now open to api", `value="C2"`, `name="was" value="api"`)
	s.get("/admin/documents/search?q=salaries&channel=api").has("pay.md")
	s.get("/admin/documents/search?q=salaries&channel=general").is(http.StatusBadRequest).has("not a channel")
	wantEvents(t, db, 1, `detail = 'collection hr: channel C1 → api'`)
	s.post(path+"/remove", "name", "hr", "documents", "0").is(http.StatusConflict)
	s.post(path+"/remove", "name", "hr", "documents", "1").is(http.StatusSeeOther)
	s.get("/admin/documents").lacks("pay.md")
}

func TestALookAtARestrictedDocumentIsRecorded(t *testing.T) {
	db := audittest.New(t)
	s := signedIn(t, db)
	s.upload("default", "rota.md", "Ana feeds the walrus")
	s.post("/admin/documents/collection", "name", "hr", "groups", "S1", "platforms", "api")
	s.upload("hr", "pay.md", "Salaries")
	s.get("/admin/documents/1").has("walrus")
	s.get("/admin/documents/search?q=walrus&channel=api").has("rota.md")
	s.get("/admin/documents/2").has("Salaries")
	s.get("/admin/documents/search?q=salaries&channel=api").has("pay.md")
	wantEvents(t, db, 2, `action = 'document viewed'`)
	wantEvents(t, db, 2, `action = 'document viewed' AND detail = '"pay.md" in collection hr'`)
	db.Exec(`ALTER TABLE events ADD CHECK (false) NOT VALID`)
	s.get("/admin/documents/2").is(http.StatusInternalServerError).lacks("Salaries")
}

func TestWhatASourceSetsIsLocked(t *testing.T) {
	db := audittest.New(t)
	s := serve(t, db, admin.Options{Token: token, Library: following(t, db)})
	s.post("/admin/sign-in", "token", token)
	s.post("/admin/sources/wiki", "next", "/admin/documents").goesTo("/admin/documents")
	s.get("/admin/documents").has("wiki was read: 1 added", "wiki/pay.md", "Last read")
	s.get("/admin/documents/collection?name=wiki").has("locked by bot.yaml").lacks("Save")
	s.post("/admin/documents/collection", "name", "wiki", "was", "channel C1", "platforms", "slack").is(http.StatusBadRequest)
	s.post("/admin/documents/collection/remove", "name", "wiki", "documents", "1").is(http.StatusConflict)
	s.post("/admin/documents/1").is(http.StatusConflict).has("would bring it back")
	s.post("/admin/sources/other").is(http.StatusNotFound)
	wantEvents(t, db, 1, `action <> 'sign-in'`)
}

func TestAChannelsSettingsKeepWhatWasTypedAndWhatOthersSaved(t *testing.T) {
	db := audittest.New(t)
	s := serve(t, db, admin.Options{Token: token, Policy: &policy.Policy{Channels: map[policy.Place]policy.Channel{"discord": {Model: "ollama/local"}}}})
	s.post("/admin/sign-in", "token", token)
	const path = "/admin/channels/slack:C1"
	s.post(path, "instructions", "Mine", "model", "gpt").is(http.StatusBadRequest).has("write provider/model", ">Mine</textarea>", `value="gpt"`)
	s.post(path, "instructions", strings.Repeat("é", 4001)).is(http.StatusBadRequest).has("4001 characters")
	s.post(path, "instructions", "Theirs").is(http.StatusSeeOther)
	conflict := s.post(path, "instructions", "Mine", "version", "0").is(http.StatusConflict).has(">Mine</textarea>", ">Theirs</p>")
	s.post(path, "instructions", "Mine", "version", conflict.field("version")).is(http.StatusSeeOther)
	s.post(path, "restore", "1", "version", "1").is(http.StatusConflict)
	s.post(path, "restore", "1", "version", "2").is(http.StatusSeeOther)
	s.get("/admin/channels").has("slack:C1", "Theirs")
	wantEvents(t, db, 1, `detail = 'slack:C1: instructions "Theirs" → instructions "Mine"'`)

	s.post("/admin/channels/discord:7", "model", "openai/far", "help", "on").is(http.StatusSeeOther)
	s.get("/admin/channels/discord:7").has("locked by bot.yaml", `value="ollama/local"`).lacks("openai/far")
	db.Exec(`INSERT INTO channel_settings (place, instructions, model, help) VALUES ('discord:8', '', 'no longer usable', '')`)
	s.post("/admin/channels/discord:8", "help", "on", "version", s.get("/admin/channels/discord:8").field("version")).is(http.StatusSeeOther)
	s.get("/admin/channels/slack").is(http.StatusNotFound)
}
