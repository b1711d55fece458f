package crawler

// OfNextConverter returns the format as a later version of the converter would name it.
func (f Format) OfNextConverter() Format {
	f.id += " next"
	return f
}
