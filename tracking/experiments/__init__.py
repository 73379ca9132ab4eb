"""Many runs side by side, with error bars. docs/compare.md describes it."""
