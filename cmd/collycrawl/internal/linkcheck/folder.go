package linkcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// folderOrigin is where a folder is taken to be served. No real site can have that name.
const folderOrigin = "https://folder.invalid"

// readFolder reads every page and style sheet in the folder, and then looks for what they refer to.
func (c *Check) readFolder(ctx context.Context) error {
	root, err := os.OpenRoot(c.Folder) // no path or symbolic link leads out of it
	if err != nil {
		return err
	}
	defer root.Close()
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	files := map[string]*document{}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if contentType := typeOf(name); err == nil && !entry.IsDir() && contentType != "" {
			at, _ := url.Parse(folderOrigin)
			at.Path = "/" + name
			d := &document{url: at.String(), isPage: !isCSS(contentType)}
			if files[name] = d; c.refusal(at) == "" {
				readers.Go(func() error { return c.readFile(root, name, d, at) })
			}
		}
		return cmp.Or(err, ctx.Err())
	})
	if err := cmp.Or(readers.Wait(), err); err != nil {
		return err
	}
	if len(files) == 0 {
		return fmt.Errorf("%s holds no HTML file", c.Folder)
	}
	for _, d := range c.documents {
		if u, err := url.Parse(d.url); err == nil && d.Result == "" && strings.HasPrefix(d.url, folderOrigin+"/") {
			var name string
			if name, d.verdict = serve(root, u.Path); files[name] != nil {
				file := files[name]
				d.isPage, d.read, d.refreshes, d.anchors = file.isPage, file.read, file.refreshes, file.anchors
			}
		}
	}
	return nil
}

func typeOf(name string) string {
	switch strings.ToLower(path.Ext(name)) {
	case ".html", ".htm":
		return "text/html"
	case ".xhtml":
		return "application/xhtml+xml"
	case ".css":
		return "text/css"
	}
	return ""
}

// readFile passes over what is no plain file inside the folder, as serve does.
func (c *Check) readFile(root *os.Root, name string, d *document, at *url.URL) error {
	info, err := root.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil // a link to it gets its own verdict
	}
	if info.Size() > int64(c.cfg.MaxPageSize) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.gaps = append(c.gaps, c.shown(d.url)+" is larger than --max-page-mib")
		return nil
	}
	body, err := root.ReadFile(name)
	if err != nil {
		return err
	}
	found := read(body, typeOf(name))
	d.read, d.anchors, d.refreshes = true, found.anchors, found.refreshes
	c.addContent(d, at, found)
	return nil
}

// serve finds the file that a static host gives for a path: that file, its folder's index, or its name with .html.
func serve(root *os.Root, urlPath string) (name string, v verdict) {
	name = strings.TrimPrefix(path.Clean(urlPath), "/")
	candidates := []string{name, name + ".html", path.Join(name, "index.html"), path.Join(name, "index.htm")}
	if strings.HasSuffix(urlPath, "/") {
		candidates = candidates[2:]
	}
	v = broken("not-found")
	for _, name := range candidates {
		info, err := root.Stat(name)
		if err == nil && info.Mode().IsRegular() {
			return name, verdict{Result: OK}
		}
		if _, fromSystem := errors.AsType[syscall.Errno](err); err != nil && !fromSystem { // the root has refused a symbolic link
			v = unchecked("outside-folder")
		}
	}
	return "", v
}
