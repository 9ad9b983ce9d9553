# Health checks for Argo CD. Merge them into its ConfigMap:
#   kubectl patch -n argocd configmap argocd-cm --patch-file helm/argocd/argocd-cm.yaml
# A ConfigMap key cannot hold a wildcard, so one script is named for each kind.
data:
  resource.customizations.health.tailrace.dev_CdcPipeline: &health |
    local conditions = {}
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      conditions[condition.type] = condition
    end

    local function is(kind, status)
      return conditions[kind] ~= nil and conditions[kind].status == status
    end

    local function health(status, kind)
      return { status = status, message = conditions[kind].reason .. ": " .. (conditions[kind].message or "") }
    end

    local ready = conditions.Ready
    if ready == nil or ready.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the operator to judge this spec." }
    elseif is("Stalled", "True") then
      return health("Degraded", "Stalled")
    elseif is("WalWithinCap", "False") then
      return health("Degraded", "WalWithinCap")
    elseif is("XminAgeWithinLimit", "False") then
      return health("Degraded", "XminAgeWithinLimit")
    elseif is("Ready", "True") then
      return health("Healthy", "Ready")
    elseif is("Reconciling", "True") then
      return health("Progressing", "Reconciling")
    end
    return health("Suspended", "Ready")
  resource.customizations.health.tailrace.dev_Publication: *health
  resource.customizations.health.tailrace.dev_ReplicationSlot: *health
