// Package action tells a link that does something, such as "Log out" or "Delete", from one
// that leads to a page. A crawler that is logged in must not follow the first kind.
//
// It goes by what a link shows, and errs on the side of leaving one alone. A verb counts only
// where it is a command: "Delete" and /item/1/delete act, "How to delete a file" does not.
package action

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Attributes are those that InMarkup asks for.
var Attributes = []string{
	"onclick", "class", "title", "aria-label", "data-method", "data-turbo-method", "data-ajax-method",
	"data-confirm", "data-turbo-confirm", "data-ajax-confirm", "hx-confirm", "hx-post", "hx-put", "hx-patch", "hx-delete",
}

// The verbs are written without spaces, since "Log out", log-out and logOut are all in use.
var (
	// leaving ends a session.
	leaving = set(`logout logoff signout signoff userlogout endsession abmelden abmeldung ausloggen déconnexion deconnexion
		sedéconnecter cerrarsesión cerrarsesion salir sair esci disconnetti uitloggen afmelden loggaut wyloguj выйти выход
		ログアウト 退出 退出登录 登出 注销 로그아웃`)
	// changing alters what a site holds.
	changing = set(`delete del remove destroy erase purge trash discard unsubscribe subscribe unfollow unwatch upvote downvote vote
		cancel revoke deactivate activate disable enable approve reject ban unban publish unpublish revert rollback toggle
		addtocart addtobasket addtowishlist emptycart clearcart markread markasread markallread markallasread
		löschen loeschen entfernen supprimer eliminar borrar excluir remover elimina verwijderen usuń удалить 削除 删除 삭제`)
	// ambiguous verbs also name pages, as /archive and /watch do. They count only as a parameter's command.
	ambiguous = set(`archive restore reset clear close lock unlock like unlike follow watch add save send accept decline join leave
		start stop restart kill drop hide block unblock confirm`)
	// commands are the parameters whose value says what to do.
	commands = set(`action act a do op operation cmd command task mode method func function event`)

	// forgeryToken names a parameter that proves that the user meant it, which only a request that acts needs.
	forgeryToken = regexp.MustCompile(`(?i)csrf|xsrf|nonce$|^(sectok|sesskey|authenticity_token|form_key|_token|logouthash)$`)
	asksFirst    = regexp.MustCompile(`(?i)confirm\w*\s*\(|\.submit\s*\(`)
)

func set(list string) map[string]bool {
	all := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		all[word] = true
	}
	return all
}

// InURL reports whether a URL's path or query shows that it acts.
func InURL(u *url.URL) bool {
	for segment := range strings.SplitSeq(u.Path, "/") {
		segment, _, _ = strings.Cut(segment, ";")
		if isCommand(strings.TrimSuffix(segment, path.Ext(segment))) || isCommand(path.Ext(segment)) { // user.delete
			return true
		}
	}
	for pair := range strings.FieldsFuncSeq(u.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		pair, _ = url.QueryUnescape(pair)
		name, value, _ := strings.Cut(pair, "=")
		said := words(value)
		switch {
		case isCommand(name), forgeryToken.MatchString(name), hasVerb(said, 1, leaving):
			return true
		case commands[strings.ToLower(name)] && (hasVerb(said, 3, changing) || hasVerb(said, 1, ambiguous)):
			return true
		case strings.Contains(value, "/") && isCommand(path.Base(value)): // a route, as in ?r=post/delete
			return true
		}
	}
	return false
}

// InMarkup reports whether a link's element shows that it acts. attr gives the value of
// each of the [Attributes], or "". What is inside the element is for [InLabel].
func InMarkup(attr func(name string) string) bool {
	return slices.ContainsFunc(Attributes, func(name string) bool {
		switch value := attr(name); {
		case value == "":
			return false
		case name == "onclick":
			return asksFirst.MatchString(value)
		case name == "class":
			return slices.ContainsFunc(words(value), func(word string) bool { return word == "delete" || word == "logout" || word == "trash" })
		case name == "title", name == "aria-label":
			return InLabel(value)
		case strings.HasSuffix(name, "-method"):
			return !strings.EqualFold(value, "get")
		}
		return true
	})
}

// InLabel reports whether a link's text, or that of its image, is a command.
func InLabel(text string) bool {
	said := words(text)
	// A longer text that begins with a verb is a title, as "Remove a stain from wool" is.
	return hasVerb(said, 2, leaving) || hasVerb(said, 1, changing) || len(said) == 3 && changing[said[0]] && (said[1] == "this" || said[1] == "my")
}

// isCommand reports whether a name in a URL is a verb with at most its object, as delete_item is.
func isCommand(name string) bool {
	said := words(name)
	return hasVerb(said, 1, leaving) || hasVerb(said, 1, changing)
}

// hasVerb reports whether said begins or ends with one of the verbs, and has at most others words besides.
func hasVerb(said []string, others int, verbs map[string]bool) bool {
	for n := max(len(said)-others, 1); n <= len(said); n++ {
		if verbs[strings.Join(said[:n], "")] || verbs[strings.Join(said[len(said)-n:], "")] {
			return true
		}
	}
	return false
}

// maxText bounds the work. No command is longer.
const maxText = 200

var lowerThenUpper = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

// words splits text at all that is no letter, and inside camelCase.
func words(text string) []string {
	if text = strings.Join(strings.Fields(text), " "); len(text) > maxText {
		return nil
	}
	text = strings.ToLower(lowerThenUpper.ReplaceAllString(text, "$1 $2"))
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
}
