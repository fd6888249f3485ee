package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// codeBlocks returns the code of one language in a page of the manual.
func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	for _, found := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(contents(t, "../../docs", page), -1) {
		blocks = append(blocks, found[1])
	}
	return blocks
}

func TestEachRecipeQueuesItsPlayer(t *testing.T) {
	t.Parallel()
	dir := workspace(t, "[[datacenter]]\nname = 'oregon'\n"+strings.Join(codeBlocks(t, "recipes.md", "toml"), ""))
	url := start(t, dir, "serve", "--listen", "127.0.0.1:0", "--http", "").url()
	for line := range strings.Lines(strings.Join(codeBlocks(t, "recipes.md", "sh"), "")) {
		command := strings.ReplaceAll(strings.TrimPrefix(line, "caucus "), "'", "")
		if ticket := succeed(t, dir, command+" --no-wait --json --nats "+url); !regexp.MustCompile(`"(queued|matched)"`).MatchString(ticket) || strings.Contains(ticket, "ignored_") {
			t.Errorf("%s%s", line, ticket)
		}
	}
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	const root = "../.."
	link := regexp.MustCompile(`\]\(([^):#]*)(#[^)]+)?\)`)
	err := filepath.WalkDir(root, func(page string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == "bin") {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(page) != ".md" {
			return err
		}
		if filepath.Base(filepath.Dir(page)) == "docs" && !strings.Contains(contents(t, root, "README.md"), "(docs/"+entry.Name()+")") {
			t.Errorf("README.md does not list %s", page)
		}
		for _, found := range link.FindAllStringSubmatch(contents(t, "", page), -1) {
			target, anchor := page, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !anchors(contents(t, "", target))[anchor] {
				t.Errorf("%s links to %s%s, which is not there", page, found[1], anchor)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// anchors returns a page's headings, as GitHub names them.
func anchors(page string) map[string]bool {
	names, dropped := map[string]bool{}, regexp.MustCompile(`\(\S+\)$|[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		names["#"+strings.ReplaceAll(strings.ToLower(dropped.ReplaceAllString(heading[1], "")), " ", "-")] = true
	}
	return names
}
