package secret_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/collycrawl/collycrawl/internal/text/secret"
)

func TestSecretsAreFoundAndMasked(t *testing.T) {
	const value = "0123456789abcdef01"
	for _, form := range []string{
		"/?api_key=@", "/?a=1&apiKey=@&b=2", "/p;jsessionid=@?a=1", "/?PHPSESSID=@", "/?access_token=@#top", "/?token=@", "/?key=@",
		"/?X-Amz-Signature=@", "/(S(@))/p", "/(X(1)S(@))/p", `Get "http://a.test/?client_secret=@": EOF`,
	} {
		text := strings.Replace(form, "@", value, 1)
		if got := secret.Hide(text); got != strings.Replace(form, "@", secret.Mask, 1) || !slices.Equal(secret.Values(text), []string{value}) {
			t.Errorf("%s: got %s and %q", form, got, secret.Values(text))
		}
	}
	for _, text := range []string{"/?key=colour", "/?page_token=" + value, "/story?sid=" + value, "/?q=password", "/wiki/Go_(game)", "token=1"} {
		if got := secret.Hide(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}
