package testsite

import (
	"fmt"
	"hash/crc32"
	"net/http"
)

// Tagged is HTML with an ETag. It answers 304, with the same header fields, to a request that has that tag.
func Tagged(body string, header ...string) http.HandlerFunc {
	tag := fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE([]byte(body)))
	header = append([]string{"ETag", tag}, header...)
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") == tag {
			Reply(http.StatusNotModified, "", header...)(w, r)
		} else {
			HTML(body, header...)(w, r)
		}
	}
}
