"""Files back from history: gather steps -> replay a timeline for each path -> plan -> write."""
