"""The three hosts behind one interface. Their libraries are heavy, so only `connecting` imports them, and late."""
