package helm

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/errandbot/errand/internal/config"
)

const (
	least = "image: registry.example.com/errand:1\nsecret: keys\n"
	most  = least + `
replicas: 3
env: {BOT_RATE_LIMIT: 1000000, SLACK_AGENT_VIEW: true, BOT_TIMEZONE: Europe/Oslo}
external: {enabled: true, host: errand.example.com, ingressClass: nginx, tlsSecret: tls, slackEvents: true}
modelCache: {claim: models}
volumes: [{name: skills, configMap: {name: skills}}]
volumeMounts: [{name: skills, mountPath: /etc/errand/skills}]
botYaml: |
  system_prompt: "Say {{ hi }} & <wave>, på norsk."
  triggers:
    - name: deploys
      webhook: {signature: github, secret: "${HOOK_SECRET}"}
      channel: slack:C0123ABCD
      prompt: Summarise it.
`
)

var secret = []string{
	"DATABASE_URL=postgres://errand:pw@db/errand", "BOT_ADMIN_TOKEN=admin-0123456789abcdef", "BOT_AUDIT_KEY=audit-0123456789abcdef",
	"BOT_SECRET_KEY=secret-0123456789abcdef", "SLACK_BOT_TOKEN=xoxb-1", "SLACK_SIGNING_SECRET=signing", "HOOK_SECRET=hook-0123456789abcdef",
}

// manifest has the fields of Kubernetes's objects that the tests look at.
type manifest struct {
	Kind string
	Data map[string]string
	Spec struct {
		Template struct {
			Spec struct {
				Containers []container
			}
		}
		Rules []struct {
			HTTP struct {
				Paths []struct {
					Backend struct {
						Service struct{ Port struct{ Name string } }
					}
				}
			}
		}
	}
}

type container struct {
	Env   []struct{ Name, Value string }
	Ports []struct {
		Name string
		Port string `yaml:"containerPort"`
	}
	Mounts []mount `yaml:"volumeMounts"`
}

type mount struct {
	Path string `yaml:"mountPath"`
}

func helm(t *testing.T, values string, args ...string) ([]byte, error) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not installed")
	}
	// Go runs a test again only when a file that it looked at has changed.
	must(t, os.CopyFS(t.TempDir(), os.DirFS("errand")))
	cmd := exec.CommandContext(t.Context(), "helm", append(args, "errand", "--kube-version", "1.30.0", "--values", "-")...)
	cmd.Stdin, cmd.Env = strings.NewReader(values), []string{"HOME=" + t.TempDir()}
	return cmd.CombinedOutput()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// render lints the chart, and returns its objects by kind.
func render(t *testing.T, values string) map[string]manifest {
	var said []byte
	for _, command := range [][]string{{"lint", "--strict"}, {"template", "team"}} {
		var err error
		if said, err = helm(t, values, command...); err != nil {
			t.Fatalf("%v\n%s", err, said)
		}
	}
	objects := map[string]manifest{}
	for decoder := yaml.NewDecoder(bytes.NewReader(said)); ; {
		var object manifest
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		objects[object.Kind] = object
	}
}

// settings loads what a pod would be given, as the bot does.
func settings(t *testing.T, objects map[string]manifest) (*config.Config, container) {
	pod, root := objects["Deployment"].Spec.Template.Spec.Containers[0], t.TempDir()
	var dotenv strings.Builder // in which, unlike the environment, a misspelt name draws a warning
	for _, variable := range pod.Env {
		if strings.HasPrefix(variable.Value, "/") {
			if !slices.Contains(pod.Mounts, mount{variable.Value}) {
				t.Errorf("nothing is mounted at %s", variable.Value)
			}
			variable.Value = filepath.Join(root, filepath.Base(variable.Value))
		}
		dotenv.WriteString(variable.Name + "=" + variable.Value + "\n")
	}
	must(t, os.WriteFile(filepath.Join(root, ".env"), []byte(dotenv.String()), 0o600))
	must(t, os.WriteFile(filepath.Join(root, "bot.yaml"), []byte(objects["ConfigMap"].Data["bot.yaml"]), 0o600))
	c, err := config.Load(secret, root)
	must(t, err)
	if len(c.Warnings) > 0 {
		t.Errorf("warnings: %q", c.Warnings)
	}
	return c, pod
}

func TestTheLeastValuesPublishNothing(t *testing.T) {
	objects := render(t, least)
	if c, _ := settings(t, objects); c.ExternalListen != "" || objects["Ingress"].Kind != "" {
		t.Errorf("the external listener is %q, among %+v", c.ExternalListen, objects)
	}
}

func TestEveryValueReachesTheBot(t *testing.T) {
	objects := render(t, most)
	c, pod := settings(t, objects)
	if c.RateLimit != 1_000_000 || !c.Slack.AgentView || c.SystemPrompt != "Say {{ hi }} & <wave>, på norsk." ||
		len(c.Triggers) != 1 || c.ExternalURL != "https://errand.example.com" {
		t.Errorf("got %+v", c)
	}
	listeners := map[string]string{"console": c.Listen, "external": c.ExternalListen, "slack-events": c.Slack.EventsListen}
	for _, port := range pod.Ports {
		if listeners[port.Name] != ":"+port.Port {
			t.Errorf("the port %s is %s, but the bot listens on %q", port.Name, port.Port, listeners[port.Name])
		}
	}
	var published []string
	for _, path := range objects["Ingress"].Spec.Rules[0].HTTP.Paths {
		published = append(published, path.Backend.Service.Port.Name)
	}
	if !slices.Equal(published, []string{"slack-events", "external"}) {
		t.Errorf("the Ingress leads to %q", published)
	}
}

func TestWrongValuesAreNamed(t *testing.T) {
	for values, want := range map[string]string{
		"image: a":                            "set secret",
		"secret: a":                           "set image",
		least + "external: {host: a.example}": "external.enabled",
		least + "env: {DISCORD_GUILDS: 1234567890123456789}": "put env.DISCORD_GUILDS in quotes",
	} {
		if said, err := helm(t, values, "template", "team"); err == nil || !bytes.Contains(said, []byte(want)) {
			t.Errorf("want %q, got %s", want, said)
		}
	}
}
