//! What a finished model makes of a corpus, for `profile`.
