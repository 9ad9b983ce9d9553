clusterName: e2e
image:
  pullPolicy: Never
# Tests that disturb an operator install their own in these.
excludeNamespaces: [private-a, private-b, private-c]
