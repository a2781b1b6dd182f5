"""When each fault began and ended, and what it cost."""
