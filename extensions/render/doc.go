// Package render runs the scripts of a page in the user's own Chromium or Chrome, and gives back the page as they left it.
//
//	browser, err := render.New()
//	if err != nil {
//		return err
//	}
//	defer browser.Close()
//	crawl, err := extensions.Polite(c, extensions.WithRenderer(browser))
//
// The browser has no network of its own. It is given the page, and each request that it makes is
// either refused or answered by the crawl's client, under the crawl's rules. What cannot be
// intercepted, such as a WebSocket, has no way out. Each page gets a tab that shares nothing with any other.
//
// docs/rendering.md has the rules and the limits.
package render
