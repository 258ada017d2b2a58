"""From a vague memory to ranked candidate sessions. Recall shares the words, the ordering and the cards' rows."""
