# Conformance scenarios that rosgate leaves out. One that begins to pass fails the test.
server:
  - completion-complete # The optional `completions` capability is not declared.
  # A client that cannot ask gets a refusal as the tool's result, where the model reads it.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  # These need forms of their own, and rosgate's only form is one yes or no.
  # tests/wire/test_mcp_stdio.py covers their rounds and state with that form.
  - input-required-result-basic-elicitation
  - input-required-result-request-state
  - input-required-result-multi-round
  - input-required-result-ignore-extra-params
  # These need sampling or roots, which are deprecated and which no tool uses.
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-multiple-input-requests
  - input-required-result-capability-check
  - input-required-result-non-tool-request # Prompts and resources never ask.
