package main

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
	"github.com/errandbot/errand/testkit/fakeslack"
)

type bot struct {
	name     string
	platform func() fakechat.Platform
	// script is a baseline bot's file in peers/.
	script string
	// binary is another build of Errand than the one being measured.
	binary string
	// noDatabase marks a bot that keeps its memory in the process.
	noDatabase bool
}

func (b bot) String() string { return b.name }
func (b bot) isPeer() bool   { return b.script != "" }

func slack() fakechat.Platform   { return unlimited(fakeslack.New()) }
func discord() fakechat.Platform { return unlimited(fakediscord.New()) }

func unlimited(platform fakechat.Platform) fakechat.Platform {
	platform.EnforceLimits(0)
	return platform
}

var errandOnSlack = bot{name: "errand-slack", platform: slack}

var bots = []bot{
	errandOnSlack,
	{name: "errand-discord", platform: discord},
	{name: "bolt-langgraph", platform: slack, script: "bolt-langgraph.js"},
	{name: "chat-sdk", platform: slack, script: "chat-sdk.js"},
	{name: "discord-openai", platform: discord, script: "discord-openai.js", noDatabase: true},
}

//go:embed peers/*.js peers/package.json
var peerFiles embed.FS

// peers is an installation of the baseline bots.
type peers struct{ node, dir string }

// installPeers works in the user's cache folder, which keeps node_modules out of the checkout.
func installPeers(ctx context.Context, node string) (peers, error) {
	node, err := findNode(ctx, node)
	if err != nil {
		return peers{}, fmt.Errorf("the baseline bots need Node 22 or later: %w\nName one with -node PATH, or leave them out with -bots errand-slack,errand-discord", err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return peers{}, err
	}
	p := peers{node, filepath.Join(cache, "errand-bench", "peers")}
	if err := p.copyFiles(); err != nil {
		return peers{}, err
	}
	return p, p.installPackages(ctx)
}

func findNode(ctx context.Context, name string) (string, error) {
	node, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	version, err := exec.CommandContext(ctx, node, "--version").Output()
	if err != nil {
		return "", err
	}
	var major int
	if _, err := fmt.Sscanf(string(version), "v%d", &major); err != nil || major < 22 {
		return "", fmt.Errorf("%s is %s", node, bytes.TrimSpace(version))
	}
	return filepath.Abs(node)
}

func (p peers) copyFiles() error {
	if err := os.MkdirAll(p.dir, 0o755); err != nil {
		return err
	}
	entries, err := peerFiles.ReadDir("peers")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		data, err := peerFiles.ReadFile("peers/" + entry.Name())
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(p.dir, entry.Name()), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// installPackages does nothing if this package.json was installed before.
func (p peers) installPackages(ctx context.Context) error {
	wanted, err := peerFiles.ReadFile("peers/package.json")
	if err != nil {
		return err
	}
	stamp := filepath.Join(p.dir, "node_modules", ".installed")
	if installed, _ := os.ReadFile(stamp); bytes.Equal(installed, wanted) {
		return nil
	}
	log.Printf("installing the baseline bots' packages in %s", p.dir)
	bin := filepath.Dir(p.node)
	npm := exec.CommandContext(ctx, filepath.Join(bin, "npm"), "install", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund")
	npm.Dir = p.dir
	npm.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
	if output, err := npm.CombinedOutput(); err != nil {
		return fmt.Errorf("npm install: %w\n%s", err, output)
	}
	return os.WriteFile(stamp, wanted, 0o644)
}
