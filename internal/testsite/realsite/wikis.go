//go:build linux

package realsite

import (
	_ "embed" // for the scripts
	"fmt"
	"os"
	"os/exec"
)

// Where Debian puts the wikis and their interpreter.
const (
	MediaWikiRoot = "/usr/share/mediawiki"
	DokuWikiRoot  = "/usr/share/dokuwiki"
	PHP           = "/usr/bin/php"
)

//go:embed wikis.sh
var installer string

// MediaWiki serves 301 articles: /index.php/Main_Page, and /index.php/Doc_*.
func (s *Server) MediaWiki() error { return s.wiki("mediawiki", MediaWikiRoot) }

// DokuWiki serves /doku.php, and 150 pages: /doku.php?id=lib:*.
func (s *Server) DokuWiki() error { return s.wiki("dokuwiki", s.Dir+"/wiki") }

func (s *Server) wiki(name, root string) error {
	if output, err := exec.Command("bash", "-c", installer, "wikis.sh", name, s.Dir, s.Address, Texts).CombinedOutput(); err != nil {
		return fmt.Errorf("installing %s: %w: %s", name, err, output)
	}
	php := exec.Command(PHP, "-d", "opcache.enable_cli=1", "-d", "session.save_path="+s.Dir, "-S", s.Address, "-t", root)
	php.Env = append(os.Environ(), "MW_CONFIG_FILE="+s.Dir+"/LocalSettings.php")
	return s.start("", php)
}
