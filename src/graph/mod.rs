//! A job as a graph. The stream graph lists its steps. The job graph chains those that need no
//! exchange between them. The execution graph, which the runtime wires, has every chain in every worker.

use crate::checkpoint::StateSpec;

pub type NodeId = usize;

/// The nodes are in an order in which each comes after its inputs.
pub struct StreamGraph<Step> {
    pub nodes: Vec<Node<Step>>,
}

pub struct Node<Step> {
    /// For people. It holds no secret.
    pub name: String,
    pub step: Step,
    pub inputs: Vec<Edge>,
    pub state: Vec<StateSpec>,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: NodeId,
    pub routing: Routing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routing {
    /// To the same worker, as a call.
    Forward,
    /// To the worker that owns the encoded key in the first column.
    ByKey,
}

impl<Step> StreamGraph<Step> {
    pub fn state(&self) -> Vec<StateSpec> {
        self.nodes.iter().flat_map(|node| node.state.iter().cloned()).collect()
    }

    /// The job graph: the nodes of each chain.
    pub fn chains(&self) -> Vec<Vec<NodeId>> {
        let mut chains: Vec<Vec<NodeId>> = Vec::new();
        for (id, node) in self.nodes.iter().enumerate() {
            let chained = match node.inputs[..] {
                [Edge { from, routing: Routing::Forward }] => chains.iter_mut().find(|chain| chain.contains(&from)),
                _ => None,
            };
            match chained {
                Some(chain) => chain.push(id),
                None => chains.push(vec![id]),
            }
        }
        chains
    }
}
