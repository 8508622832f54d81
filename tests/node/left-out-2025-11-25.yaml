# Conformance scenarios that rosgate leaves out. One that begins to pass fails the test.
server:
  - completion-complete # The optional `completions` capability is not declared.
  - logging-set-level # Protocol logging is deprecated; rosgate logs to stderr.
  - tools-call-with-logging # The same.
  - tools-call-sampling # Sampling is deprecated, and no tool needs a model.
  - elicitation-sep1034-defaults # The only form is one yes or no, which must have no default.
  - elicitation-sep1330-enums # That form has no choices.
  - resources-subscribe # Not declared: subscribing would keep a topic open on the robot.
  - resources-unsubscribe # The same.
