package action_test

import (
	"net/url"
	"testing"

	"github.com/collycrawl/collycrawl/internal/text/action"
)

func TestInURL(t *testing.T) {
	for want, addresses := range map[bool][]string{
		true: {
			"/logout", "/users/sign_out", "/Account/LogOff", "/logout.php;jsessionid=1", "/item/1/delete", "/delete/1/", "/deleteUser.do?id=1",
			"/doku.php?id=start&do=logout", "/index.php?title=Special:UserLogout", "/ucp.php?mode=logout", "/?logout", "/p?delete=7",
			"/shop?add-to-cart=7", "/post.php?action=trash", "/w?action=watch", "/x?_wpnonce=ab12", "/index.php?r=post%2Fdelete&id=1",
			"/api/user.delete", "/konto/abmelden", "/list/unsubscribe/ab12",
		},
		false: {
			"/", "/docs/deleting-files", "/help/how-to-delete-an-account", "/blog/why-you-should-log-out-more", "/archive/2026", "/watch?v=1",
			"/search?q=delete", "/doku.php?id=remove", "/w?action=history", "/login", "/catalog/outdoor", "/model/delta", "/p?%zz",
		},
	} {
		for _, address := range addresses {
			if u, err := url.Parse(address); err != nil || action.InURL(u) != want {
				t.Errorf("%s: want %v; error %v", address, want, err)
			}
		}
	}
}

func TestInLabel(t *testing.T) {
	for text, want := range map[string]bool{
		"Log out": true, " Sign Out (alice) ": true, "DELETE": true, "Delete this post": true, "Konto löschen": true, "Add to cart": true, "削除": true,
		"": false, "Deleting files": false, "How to delete a file": false, "Remove a stain from wool": false, "Archive": false, "Log in": false,
	} {
		if action.InLabel(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestInMarkup(t *testing.T) {
	for attribute, want := range map[[2]string]bool{
		{"onclick", "return confirm(1)"}: true, {"data-method", "DELETE"}: true, {"data-turbo-confirm", "Sure?"}: true,
		{"hx-post", "/x"}: true, {"class", "btn btn-delete"}: true, {"aria-label", "Remove"}: true,
		{"onclick", "track(1)"}: false, {"data-method", "get"}: false, {"class", "nav-link"}: false, {"title", "On deleting"}: false,
	} {
		if action.InMarkup(func(name string) string { return map[string]string{attribute[0]: attribute[1]}[name] }) != want {
			t.Errorf("%q: want %v", attribute, want)
		}
	}
}
