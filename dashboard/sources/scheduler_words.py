"""The words of which Kubernetes and the schedulers make their constants, keys and messages.

`--redact` replaces any other word. Add only words that say nothing about who runs a cluster, or what for.
"""

_WORDS = """
    a aborted aborting about above absent accelerator accept accepted access accommodate account acknowledge action
    actions active activity add added adding additional additive addonmanager addons admin admission admissioncheck
    admit admitted affinity after again against agent agentpool align aligned alignment all allocatable allocate
    allocated allocation allow allowed allows alpha already also always an and annotation another answer anti any anyway
    api apiserver apiversion app application applied apply appwrapper arch are argo argocd array as assign assigned
    assignment assumed at atomic attach attempt autoscaler autoscaling availability available awaiting aware back
    backend backfill backoff backup balanced base based batch be became because been before being below best beta better
    between bin binary bind binding binpack block blocked booking boost borrow borrowing both bound box budget burst
    burstable busy but by bypassed cache call can cancelled cannot capability capacity card cd cdp cel change changed
    changes chart check checks child claim claims class classes cleanup client close closed closing cloud cloudprovider
    cluster clusterqueue clusters code cohort cohorts combined compatible complete completed completing completion
    completions component compose composite compute condition conditions conf config configmap configuration conflict
    conformance connection consider considered consistent consolidation constraint constraints consumer contain
    container containers continue control controller core cores coscheduling could couldn count counter covered cpu cpus
    crash create created creating creation criteria critical cron cross cuda current currently cycle cyclestate daemon
    dangling data deactivated deactivation deadline deallocate decimal declared dedicated default deferred delay delayed
    delete deleted deleting deletion demand denied deployment deserved details device deviceclass devices deviceshare
    did didn disabled disk dispatch dispatcher disrupted disruption do does doesn domain domains down dra drain drf
    drifted driver due duplicate during dynamic dynamicresources each ebs efa effective effort elastic elasticquota
    election eligible empty enable enabled end enforced enough enqueue ephemeral equal equivalent err error errors
    evaluation even event events every evict evicted eviction exact exceed exceeded exceeding exceeds exclude excluded
    exclusive exec execute execution exhausted exist existing exists expected expired explicit extended extender
    external fail failed failing failure failures fair false family far fast feature fewer field fifo filter filtered
    final find fingerprint finished first fit fits flavor flavors flux for forbidden found framework free from fulfilled
    full fungibility gang gangpreempt gangreclaim gate gated gates gaudi generated generation generic get gets gke
    global got gpu gpumem gpus gputype gpuuuid greater group groups gt gte guarantee guaranteed had hami handshake hard
    has hash have head healthy held helm helpful hierarchy higher highest hnc hold holder honor host hostname http
    hugepages hyper id identity idle ids if ignore ignored image imbalanced immediate implicit in inactive inadmissible
    incoming incompatible incomplete incremental index infeasible inherited init initial initialized initializing
    initially inqueue instance instances instead insufficient integration inter internal into invalid ip is it items its
    jax jaxjob job jobs jobset karpenter keep key kind known kube kubeflow kubelet kueue kustomize label labels lack
    lacks last later latest launch launched launcher leader leaderworkerset lease least lending less level lifecycle
    limit limited limitrange limits list load local locality localqueue longer loop lost low lower lowest lt lte machine
    machines main maintenance managed manager many map mapped mapping maps master match matches matching max maximum may
    member members memory message met meta metadata method mig migration min minavailable mincount minimum minmember
    misconfigured mismatch missing mixed mode modified more most mount mpi mpijob multi multikueue multiple must name
    named names namespace namespaces need needed needs network neuron never new newer next nil no node nodeaffinity
    nodeclaim nodeclass nodegroup nodeinfo nodeorder nodepool nodes nominal nominated non none normal not nothing nouse
    now numa numatopology number object observability of off offering omits on once one only open operation operator
    optimistic or order origin os other out over overcommit overcommitted overhead overreserved overused own owner pack
    packing paddle paddlejob parallel parent partial partition path pdb pending per percentage permit persistent
    persistentvolumeclaim persistentvolumeclaims pid place placed placement plane please plugin plugins pod podgroup
    pods podset podsets podsready point policy pool pools port ports possibly post postfilter posting pre prebuilt
    predicate predicates preempt preemptable preempted preemptee preemptible preempting preemption preemptionpolicy
    preemptor prefer preferred prefilter prepare present pressure previous previously prioritization priority process
    processing product profile progress progressing proportion provider provision provisioned provisioner provisioning
    provisioningrequest ps pull pulled pulling py pytorch pytorchjob qos queue queued queueing queues quota quotas rack
    range rate ratio ray raycluster rayjob rayservice reached read readiness ready reason recently reclaim reclaimable
    reclamation reconcile reconciliation recovery reference references refuse refused region register registered
    registration reject rejected rejection release remaining removed replace replacement replica replicas replicated
    replicatedjob request requested requests requeue requeued requeuing required requirement requirements rescheduling
    reservation reserve reserved reset resize resolved resource resourceclaim resourceflavor resourcequota resources
    restart restarting restricted restrictions resumed retain retries retry retrying revision revoked role root rte rule
    rules run runnable running runs runtime s same sand sandbox satisfied satisfy scale scaled scaling schedulable
    schedule scheduled scheduler schedules scheduling scope score sctp search second seconds selected selector service
    serving set sets setting shadowed share shared sharing should shuffle shutdown si sibling sidecar similar since
    single size skew skipped sla slice slices smt so socket soft some sort source spark sparkapplication sparkoperator
    spec spot spread stale start started starting startup state stateful statefulset static status still stop stopped
    storage strategy strict submit submitted submitter succeed succeeded success successful successfully such sufficient
    suitable support supported suspend suspended suspending sync synced system t taint taints target tas task tasks tcp
    tdm template terminated terminating termination tf tfjob than that the their them then there these they this tier
    time timed timeout to together tolerate toleration tolerations too toolkit topology torch total tpu tracking train
    trainer training trainjob transformation tried trigger triggered true try type types typo udp uid unable unadmitted
    unavailable unbound unconstrained undeclared under undetermined unexpected unhealthy uninitialized unit unknown
    unlimited unneeded unreachable unregistered unreserve unresolvable unsatisfiable unschedulable unschedule unset
    unsupported untolerated unused up update updated usable usage use used using valid validation value values version
    vgpu victims volcano volume volumes wait waiting warning was way we webhook weight were when which while will with
    within without worker workers workflow workload workloads would write xg xgboostjob yet zero zone zones
"""
WORDS = frozenset(_WORDS.split())
