//! Funnelling: a classifier for each language, under one that serves them all.
