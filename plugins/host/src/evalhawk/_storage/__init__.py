"""What a store holds, and how it is written and copied."""
