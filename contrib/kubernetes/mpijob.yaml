# A job for Kubeflow's MPI Operator that checks the fabric, and then runs ./app over Roceway.
# The image is yours to build. It needs Open MPI, Roceway, the program, and the SSH client and
# server set up as the operator's documentation asks.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: roceway-example
spec:
  mpiImplementation: OpenMPI
  slotsPerWorker: 4
  runPolicy:
    cleanPodPolicy: Running
  sshAuthMountPath: /home/mpiuser/.ssh
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
            - name: launcher
              image: registry.example/roceway-app:latest
              securityContext: {runAsUser: 1000}
              command: [sh, -ec]
              args:
                - |
                  roceway run mpirun --map-by ppr:1:node roceway check
                  roceway run mpirun -np 8 /home/mpiuser/app
              env:
                - {name: ROCEWAY_SUMMARY, value: "on"}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: worker
              image: registry.example/roceway-app:latest
              # The engine needs no privilege. A NIC needs its device plugin's resource below, and
              # a locked-memory limit that the container runtime has raised.
              securityContext: {runAsUser: 1000}
              command: [/usr/sbin/sshd, -De, -f, /home/mpiuser/.sshd_config]
              resources:
                limits: {cpu: 4, memory: 8Gi}
              volumeMounts:
                - {name: shared-memory, mountPath: /dev/shm}
          volumes:
            # Ranks of one pod talk through it, and a container has only 64 MiB by default.
            - name: shared-memory
              emptyDir: {medium: Memory}
---
# Only the job's own pods may reach its pods. The launcher's ports are not fixed, so it names none.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: roceway-example
spec:
  podSelector:
    matchLabels: {training.kubeflow.org/job-name: roceway-example}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {training.kubeflow.org/job-name: roceway-example}
