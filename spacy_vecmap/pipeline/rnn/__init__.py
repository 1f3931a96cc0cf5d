"""The `rnn` context: a recurrent language model of the target, and a beam search over it."""
