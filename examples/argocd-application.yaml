# A team's pipelines from git, applied in any order. helm/argocd/argocd-cm.yaml teaches Argo CD their health.
#
# Self-heal reverts edits of a spec, but not annotations that git does not have, so `tailrace suspend`, `backfill` and
# the other commands keep working. The Application has no finalizer, so deleting it leaves the pipelines running.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-pipelines
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/shop/deploy.git
    targetRevision: main
    path: pipelines
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
  syncPolicy:
    automated:
      # Each pipeline's own sync-options annotation makes its pruning wait for a confirmation.
      prune: true
      selfHeal: true
