"""Seeds as users have them: reading, images, duplicates and exclusion."""
