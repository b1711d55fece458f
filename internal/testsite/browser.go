package testsite

import (
	"os"
	"os/exec"
)

// BrowserArgs returns the arguments that Chromium needs to start here, and skips a test if there is no Chromium.
func BrowserArgs(t Skipper) []string {
	t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil {
		Missing(t, "chromium")
	}
	if os.Geteuid() == 0 {
		return []string{"--no-sandbox"}
	}
	return nil
}
