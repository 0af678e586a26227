package models

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tmc/langchaingo/llms"
)

// transcript is a sink that, like a reply, takes nothing more once told that the
// text was reasoning.
type transcript struct {
	chunks, calls []string
	withdrawn     bool
}

func (s *transcript) show(text string) { s.chunks = append(s.chunks, text) }
func (s *transcript) wasThinking()     { s.withdrawn = true }
func (s *transcript) wroteCall(call llms.FunctionCall) {
	s.calls = append(s.calls, call.Name+" "+call.Arguments)
}

func (s *transcript) String() string {
	if s.withdrawn {
		return "withdrawn"
	}
	return strings.Join(append([]string{strings.Join(s.chunks, "")}, s.calls...), " → ")
}

var testReading = reading{callable: []string{"get_weather", "run_code"}}

// filterInChunks cuts the content at random, or not at all given nil.
func filterInChunks(content string, random *rand.Rand) *transcript {
	s := &transcript{}
	f := newFilter(s, testReading)
	for content != "" {
		size := len(content)
		if random != nil {
			size = min(size, 1+random.IntN(6))
			for size < len(content) && !utf8.RuneStart(content[size]) {
				size++
			}
		}
		f.write(content[:size])
		content = content[size:]
	}
	f.close(false)
	return s
}

const (
	parisJSON = `{"name": "get_weather", "arguments": {"location":"Paris"}}`
	toParis   = ` → get_weather {"location":"Paris"}`
)

var markupCases = map[string]string{
	"<think>plan</think>\n\nHello":                                                              "Hello",
	"\n <thinking>\nuse ``` and <tool_call>{}</thinking> Hello":                                 "Hello",
	"<think> spaced </think>Hello":                                                              "Hello",
	"<think>never closed":                                                                       "",
	"[THINK]plan[/THINK]Hello":                                                                  "Hello",
	"◁think▷plan◁/think▷Hello":                                                                  "Hello",
	"One.<think>more</think> Two.":                                                              "One. Two.",
	"`a` then\n```\ncode\n```\n<think>x</think>End":                                             "`a` then\n```\ncode\n```\nEnd",
	"A stray ` tick\n<think>x</think>End":                                                       "A stray ` tick\nEnd",
	"</think>\nHello":                                                                           "Hello",
	"<think>a</think>Hello\n</think>":                                                           "Hello\n",
	"plan\n</think>\nHello":                                                                     "withdrawn",
	"plan.</think>Hello":                                                                        "withdrawn",
	"Wait.<tool_call>\n" + parisJSON + "\n</tool_call>":                                         "Wait." + toParis,
	"Wait. <tool_call> " + parisJSON:                                                            "Wait. " + toParis,
	"<tool_call>" + parisJSON + parisJSON + "}</tool_call>":                                     toParis + toParis,
	"[TOOL_CALLS][" + parisJSON + "," + parisJSON + "]":                                         toParis + toParis,
	`Wait.[TOOL_CALLS]get_weather[ARGS]{"location":"Paris"}`:                                    "Wait." + toParis,
	`<function=get_weather>{"location":"Paris"}</function>`:                                     toParis,
	`{"name": "get_weather", "parameters": {"location":"Paris"}}`:                               toParis,
	"<tool_response>\nmade up</tool_response>So it rains.":                                      "",
	`<tool_call>{"name":"run_code","arguments":"{\"code\":1}"}`:                                 ` → run_code {"code":1}`,
	`<tool_call>{"name":"run_code"}</tool_call>`:                                                " → run_code {}",
	`<tool_call>{name: run_code}</tool_call>`:                                                   " → run_code malformed call: {name: run_code}",
	`<tool_call>{"name": "run_code, "a": 1}</tool_call>`:                                        ` → run_code malformed call: {"name": "run_code, "a": 1}`,
	`<tool_call>{"name":"run_code","arguments":{"code":"</tool_call>}"}}`:                       ` → run_code {"code":"</tool_call>}"}`,
	"<tool_call>get_weather<arg_key>location</arg_key><arg_value>Paris</arg_value></tool_call>": toParis,
	"<tool_call>\n<function=get_weather>\n<parameter=location>\nParis\n</parameter>\n</function>\n</tool_call>":             toParis,
	"<|channel|>analysis<|message|>plan<|end|><|start|>assistant<|channel|>final<|message|>Hello":                           "Hello",
	`<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>get_weather<｜tool▁sep｜>{"location":"Paris"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`: toParis,
}

var plainCases = []string{
	"1 < 2, [a link](x) — {braces} and <b>tags</b> <",
	"Wrap it in `<think>` and `</think>`, or ``a ` <think>x</think>``.",
	"Models put reasoning between <think> and </think>\ntags.",
	"It ends with </think>, and calls use <tool_call> tags.",
	"<think> is a tag that some models write.",
	"The tag is <think>\nand that is all.",
	"Type <tool_call>\nto call.",
	"```xml\n<think>x</think>\n<tool_call>\n" + parisJSON + "\n</tool_call>\n```\nDone.",
	"````md\n```\n<think>x</think>\n```\n<think>y</think>\n````",
	"~~~\n<think>x</think>\n~~~",
	"- ```\n  <think>x</think>\n  ```",
	"Like so:\n\n    <think>x</think>\n",
	"    indented code",
	`{"name": "Ana", "arguments": {}} is a person.`,
	`{"name": "get_weather", "description": "a schema"}`,
	`{"name": "unfinished`,
	"For example " + parisJSON,
}

func TestFilter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	check := func(content, want string) {
		equal(t, content, filterInChunks(content, nil).String(), want)
		for range 20 {
			if got := filterInChunks(content, random).String(); got != want {
				t.Errorf("%q in chunks = %q, want %q", content, got, want)
				return
			}
		}
	}
	for content, want := range markupCases {
		check(content, want)
	}
	for _, content := range plainCases {
		check(content, content)
	}
}

func TestOrdinaryTextDoesNotWait(t *testing.T) {
	s := &transcript{}
	f := newFilter(s, testReading)
	for i, chunk := range []string{"If", " a <b", " [c]", " {", "\n", "`", "<think>", "`", " the <think> tag", " —", "\n```\n<"} {
		f.write(chunk)
		if len(s.chunks) != i+1 || s.chunks[i] != chunk {
			t.Fatalf("after %q, shown: %q", chunk, s.chunks)
		}
	}
}

func TestTruncatedMarkupStaysHidden(t *testing.T) {
	for _, content := range []string{"So.<think>half a thou", "So.<tool_call>\n" + parisJSON[:30]} {
		s := &transcript{}
		f := newFilter(s, testReading)
		f.write(content)
		f.close(true)
		equal(t, content, s.String(), "So.")
	}
}

// What prompt mode writes, it reads back; whatever the arguments and the chunks.
func TestWrittenCallsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	awkward := []string{"</tool_call>", "<tool_call>", "<think>", `"`, `\`, "}", "]", "{", "\n", "```", "é", " ", "x"}
	prose := []string{"Hello. ", "a < b ", "`<think>` ", "[1] ", "\n```\n<tool_call>\n```\n", "日本語"}
	pick := func(from []string) (text string) {
		for range 1 + random.IntN(8) {
			text += from[random.IntN(len(from))]
		}
		return text
	}
	for range 500 {
		m := message{role: assistant, text: "So " + pick(prose)}
		var want []string
		for range 1 + random.IntN(3) {
			arguments := fmt.Sprintf(`{"code":%q}`, pick(awkward))
			m.calls = append(m.calls, pastCall{name: "run_code", arguments: arguments})
			want = append(want, "run_code "+arguments)
		}
		p := prompt{messages: []message{m}}
		p.describeTools()
		s := filterInChunks("<think>"+pick(prose)+"</think>"+p.messages[0].text, random)
		equal(t, "text", strings.TrimSpace(strings.Join(s.chunks, "")), strings.TrimSpace(m.text))
		equal(t, "calls", strings.Join(s.calls, "\n"), strings.Join(want, "\n"))
	}
}

func checkFilter(t *testing.T, content string, seed uint64) {
	whole, cut := filterInChunks(content, nil), filterInChunks(content, rand.New(rand.NewPCG(seed, 3)))
	if whole.String() != cut.String() {
		t.Fatalf("%q gives %q whole and %q in chunks", content, whole, cut)
	}
	for _, chunk := range cut.chunks {
		if !utf8.ValidString(chunk) {
			t.Fatalf("%q gives the broken chunk %q", content, chunk)
		}
	}
	for _, m := range markers {
		if strings.Contains(content, m.open) {
			return
		}
	}
	equal(t, "text with no markers", strings.TrimLeft(whole.String(), spaces), strings.TrimLeft(content, spaces))
}

func TestChunksMakeNoDifference(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	pieces := []string{"\n", "\n", " ", "    ", "`", "```", "~~~", "a", "é", `"`, "{", "}", "<", ".", parisJSON, "run_code"}
	for range 5000 {
		var content strings.Builder
		for range random.IntN(14) {
			m := markers[random.IntN(len(markers))]
			content.WriteString([]string{m.open, m.close, pieces[random.IntN(len(pieces))]}[min(random.IntN(5), 2)])
		}
		checkFilter(t, content.String(), random.Uint64())
	}
}

func FuzzFilter(f *testing.F) {
	for content := range markupCases {
		f.Add(content, uint64(1))
	}
	for _, content := range plainCases {
		f.Add(content, uint64(2))
	}
	f.Fuzz(func(t *testing.T, content string, seed uint64) {
		checkFilter(t, strings.ToValidUTF8(content, "?"), seed)
	})
}
