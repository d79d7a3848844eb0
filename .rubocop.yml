AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude: ["target/**/*", "tmp/**/*", "pkg/**/*", "vendor/**/*"]

Layout/LineLength:
  Max: 120

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

Style/Documentation:
  Exclude: ["test/**/*", "benches/**/*"]

Style/FormatStringToken:
  Enabled: false

# Pools are named like malloc_64.
Naming/VariableNumber:
  Enabled: false

Metrics/AbcSize:
  Max: 25
  Exclude: ["test/**/*"]

Metrics/MethodLength:
  Max: 20
  CountAsOne: [array, hash, heredoc]

Metrics/ClassLength:
  Max: 150
  CountAsOne: [array, hash, heredoc]
  Exclude: ["test/**/*"]

Metrics/BlockLength:
  Exclude: ["rakelib/*", "*.gemspec"]

# Ruby 3.1 cannot parse an anonymous block parameter after keywords.
Naming/BlockForwarding:
  Enabled: false
