production:
  adapter: sqlite3
  database: db/redmine.sqlite3
  pool: 5
  timeout: 5000
