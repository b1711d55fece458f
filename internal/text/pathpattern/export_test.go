package pathpattern

// Spent returns p as it is after hostile patterns have used up its budget.
func (p Path) Spent() Path {
	p.budget = new(int64)
	return p
}
