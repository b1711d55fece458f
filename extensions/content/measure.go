package content

import "golang.org/x/net/html"

// A size says how much an element holds. Text is counted in bytes, without white space.
type size struct {
	text, links int
	// prose is the text in blocks that are long and are not mostly links, with code and tables of data.
	prose int
	// own is the part of prose that is in no further block.
	own int
	// These count elements.
	code, controls, fields, anchors, images int
}

// sizes has the size of each element.
type sizes map[*html.Node]*size

func (s sizes) of(n *html.Node) size {
	if z := s[n]; z != nil {
		return *z
	}
	return size{}
}

// minProse is the length from which a block counts as a sentence.
const minProse = 50

func measure(root *html.Node) sizes {
	s := sizes{}
	s.add(root, false)
	return s
}

// add measures n, and returns the text and the link text in it that no block has counted.
func (s sizes) add(n *html.Node, inLink bool) (loose, looseLinks int) {
	z := &size{}
	s[n] = z
	switch n.Data {
	case "a":
		if target := attr(n, "href"); target != "" && (target[0] != '#' || !isHeading(n.Parent)) {
			inLink = true
			z.anchors++
		}
	case "pre":
		z.code++
	case "img":
		z.images++
	case "input":
		if z.controls++; attr(n, "type") == "field" {
			z.fields++
		}
	}
	for child := range n.ChildNodes() {
		if child.Type == html.TextNode {
			length := 0
			for i := range len(child.Data) {
				if child.Data[i] > ' ' {
					length++
				}
			}
			z.text, loose = z.text+length, loose+length
			if inLink {
				z.links, looseLinks = z.links+length, looseLinks+length
			}
			continue
		}
		text, links := s.add(child, inLink)
		c := s[child]
		loose, looseLinks = loose+text, looseLinks+links
		z.text, z.links, z.prose = z.text+c.text, z.links+c.links, z.prose+c.prose
		z.code, z.controls, z.fields, z.anchors, z.images = z.code+c.code, z.controls+c.controls, z.fields+c.fields, z.anchors+c.anchors, z.images+c.images
	}
	if !isBlock(n) {
		return loose, looseLinks
	}
	if n.Data == "pre" || loose-looseLinks >= minProse && looseLinks*2 < loose {
		z.own = loose
	} else if is(n, "table", "ul", "ol", "dl") && z.links*4 < z.text {
		z.own = z.text - z.links - z.prose
	}
	z.own = max(z.own, 0)
	z.prose += z.own
	return 0, 0
}
