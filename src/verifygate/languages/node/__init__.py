"""TypeScript, JavaScript and React, under vitest, jest or node:test."""
