package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestSavingKeepsTheRestOfDotenv(t *testing.T) {
	for before, want := range map[string]string{
		"":                              "KEY=new\n",
		"# KEY=\nKEY=\nOTHER=1 # mine":  "# KEY=\nKEY=new\nOTHER=1 # mine\n",
		"A='x\nKEY=quoted'\n":           "A='x\nKEY=quoted'\nKEY=new\n",
		"export KEY=\"a\nb\"\nB=2\n":    "KEY=new\nB=2\n",
		"\ufeffA=1\r\nKEY=old\r\n":      "A=1\r\nKEY=new\r\n",
		"\xff\xfeA\x00=\x001\x00\n\x00": "A=1\nKEY=new\n",
	} {
		path := filepath.Join(folderWith(t, map[string]string{".env": before}), ".env")
		if err := SaveDotenv(path, []string{"KEY=new"}); err != nil {
			t.Fatal(err)
		}
		got, _ := os.ReadFile(path)
		if info, err := os.Stat(path); string(got) != want || err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%q became %q, want %q; %v, %v", before, got, want, info, err)
		}
	}
}

func FuzzASavedVariableIsReadBack(f *testing.F) {
	f.Add("A=1\nKEY='x\ny'\n# B=2", `it's "$a" \n #b`)
	f.Add("KEY=\r\n", "sk-plain")
	f.Fuzz(func(t *testing.T, text, value string) {
		before, bad := parseDotenv(text)
		if len(bad) > 0 || value == "" || strings.ContainsAny(value, "\r\n") || strings.HasSuffix(text, "\r") {
			t.Skip()
		}
		after, bad := parseDotenv(withVariable(text, "KEY", value))
		if len(bad) > 0 || after["KEY"].value != value {
			t.Fatalf("read back %q, with bad lines %v", after["KEY"].value, bad)
		}
		for name, old := range before {
			if name != "KEY" && after[name].value != old.value {
				t.Errorf("%s changed from %q to %q", name, old.value, after[name].value)
			}
		}
	})
}

func TestANearMissNamesTheSetting(t *testing.T) {
	for _, c := range []struct{ dotenv, variable, want string }{
		{dotenv: "ANTHROPIC_KEY=k", want: ".env:1: ANTHROPIC_KEY is not a setting, and is ignored: did you mean ANTHROPIC_API_KEY?"},
		{dotenv: "CLAUDE_API_KEY=k", want: "mean ANTHROPIC_API_KEY?"},
		{dotenv: "openai_api_key=k", want: "mean OPENAI_API_KEY?"},
		{dotenv: "SLACK_TOKEN=k", want: "mean SLACK_BOT_TOKEN?"},
		{dotenv: "DB_URL=k", want: "mean DATABASE_URL?"},
		{dotenv: "OPENAI_MODEL=k", want: "see .env.example"},
		{dotenv: "POSTGRES_PASSWORD=k"},
		{variable: "ANTHROPIC_KEY=k", want: "mean ANTHROPIC_API_KEY?"},
		{variable: "ANTHROPIC_KEY=k", dotenv: "ANTHROPIC_API_KEY=k"},
		{variable: "LOG_LEVEL=debug"},
		{variable: "API_TOKEN=k"},
	} {
		loaded, err := Load([]string{"HOME=/home/ana", c.variable}, folderWith(t, map[string]string{".env": c.dotenv}))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(loaded.Warnings, "\n"); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestBotYMLIsRead(t *testing.T) {
	home := []string{"HOME=/home/ana"}
	if c, err := Load(home, folderWith(t, map[string]string{"bot.yml": "system_prompt: Be brief."})); err != nil || c.SystemPrompt != "Be brief." {
		t.Errorf("got %+v, %v", c, err)
	}
	for want, files := range map[string]map[string]string{
		"bot.yml:1":     {"bot.yml": "nonesuch: 1"},
		"are both here": {"bot.yml": "", "bot.yaml": ""},
	} {
		if _, err := Load(home, folderWith(t, files)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
