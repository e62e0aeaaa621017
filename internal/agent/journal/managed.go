package journal

// Managed holds the first original of everything that a revision manages, for as long as one does.
type Managed struct{}
