package config

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDotenvAsPeopleWriteIt(t *testing.T) {
	for line, want := range map[string]string{
		`A=b`:                    "b",
		`  export A = b c  `:     "b c",
		"A=b\r\n":                "b",
		`A=b # why`:              "b",
		`A=b#c`:                  "b#c",
		`A=#b`:                   "#b",
		`A= # fill this in`:      "",
		`A=`:                     "",
		`A=pa$$word=${B}'s`:      "pa$$word=${B}'s",
		`A='b # "c" \n' # why`:   `b # "c" \n`,
		`A="b \"c\"\n\\ C:\dir"`: "b \"c\"\n\\ C:\\dir",
		"A=\"b\r\nc\"\r\nB=d":    "b\nc",
		"A=a\n# A=c\nA=b\nA=":    "b",
	} {
		variables, bad := parseDotenv(line)
		if variables["A"].value != want || bad != nil {
			t.Errorf("%q: got %q, bad lines %v", line, variables["A"].value, bad)
		}
	}
}

func TestDotenvNamesBadLines(t *testing.T) {
	variables, bad := parseDotenv("A='two\nlines'\njust words\nB=\"open\nC='a' b\nD=d")
	equal(t, bad, []int{3, 4, 5})
	equal(t, variables["D"], assignment{"d", 6})
}

func TestDotenvFromPowerShell(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split("BOT_MAX_TURNS=7\r\n", ""), "\x00") + "\x00"
	equal(t, mustLoad(t, files{".env": utf16}).MaxTurns, 7)
}

func TestAFolderCalledDotenvIsIgnored(t *testing.T) {
	dir := t.TempDir()
	equal(t, os.Mkdir(filepath.Join(dir, ".env"), 0o700), nil)
	equal(t, newEnvironment(nil, dir).problems, nil)
}

func survivesQuoting(t *testing.T, value string) {
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value)
	variables, bad := parseDotenv(`A="` + quoted + "\"\nB=b")
	if variables["A"].value != value || variables["B"].value != "b" || bad != nil {
		t.Errorf("%q came back as %v, bad lines %v", value, variables, bad)
	}
}

func TestAnyQuotedValueSurvives(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("an \t\r\n\\\"'#$=é")
	for range 2000 {
		value := make([]rune, random.IntN(12))
		for i := range value {
			value[i] = alphabet[random.IntN(len(alphabet))]
		}
		survivesQuoting(t, string(value))
	}
}

func FuzzDotenv(f *testing.F) {
	f.Add("export A='b'\r\nC=\"d\\\"\" # e\n")
	f.Fuzz(func(t *testing.T, text string) {
		parseDotenv(text)
		survivesQuoting(t, text)
	})
}
